"""Annotation: the desk's commands, bulk labelling and the queues."""
