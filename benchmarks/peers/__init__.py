"""Compare Upwell with Label Studio and doccano, over HTTP, on the same tweets."""
