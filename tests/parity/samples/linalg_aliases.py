"""Ops that op_db knows by their other name."""

import torch

from tests.parity.tables import by_name, samples

A = torch.tensor([[[2.0, 1], [-1, 3]], [[0, 1], [4, 0.5]]], dtype=torch.float64)


@samples("inverse", "det", "slogdet", "matrix_power", "linalg_matrix_exp")
def of_a_square_matrix(name):
    for x in (A.clone().requires_grad_(), A[0] * 1j, A[:0], A[0, :1], A[0, 0]):
        for args in ((3,), (-2,)) if name == "matrix_power" else ((),):
            yield by_name(name.replace("linalg_", "linalg.")), x, args, {}
