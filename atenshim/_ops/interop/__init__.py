"""Exchanging tensors with other libraries, none of which is imported before it is needed."""
