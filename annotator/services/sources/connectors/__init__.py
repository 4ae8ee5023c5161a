"""One module for each polled service. Its `poll_source` makes bounded requests and writes nothing."""
