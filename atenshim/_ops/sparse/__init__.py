"""The sparse layouts' side of each op: work out a new Pattern, then move the values with ordinary dense ops."""
