"""Iterable datasets that chain by methods: `IterableWrapper(rows).map(parse).batch(32)`."""
