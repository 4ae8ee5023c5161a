"""The background job runner and its workers."""
