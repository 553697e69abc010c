"""TensorBase, Tensor, the autograd engine and the op declarations."""
