"""Django forms, with one module per feature."""
