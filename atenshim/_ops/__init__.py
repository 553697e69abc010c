"""The ops, in one folder for each family. Importing this package declares them all."""

from atenshim._ops import creation, indexing, linalg, nn, pointwise, reduction, shape, sparse

sparse.elementwise.lift_elementwise_ops()
