"""The ATen ops behind torch.nn."""

from atenshim._ops.nn import (
    activations,
    convolution,
    distances,
    dropout,
    embedding,
    embedding_bag,
    linear,
    losses,
    normalization,
    pooling,
)
