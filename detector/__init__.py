"""Detection of classes that a label set lacks. Usable without Django."""
