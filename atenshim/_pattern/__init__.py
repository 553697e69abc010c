"""Sparsity structure, validation and layout conversion. Knows nothing of Tensor."""
