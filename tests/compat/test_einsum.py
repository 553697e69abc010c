"""einsum on empty operands, and on sparse ones, which it must never make dense."""

import numpy as np
import pytest

import atenshim as torch

EMPTY = [
    ("ii->", [(0, 0)], ()),
    ("iji->j", [(3, 0, 3)], (0,)),
    ("a...a->...", [(3, 0, 3)], (0,)),
    ("a...a->a...", [(0, 0, 0)], (0, 0)),
    ("aaa->a", [(0, 0, 0)], (0,)),
    ("...->...", [(0,)], (0,)),
    ("..., ...->...", [(0,), (0,)], (0,)),
    ("i,j->ij", [(0,), (0,)], (0, 0)),
    ("ij->ji", [(0, 5)], (5, 0)),
    ("ij->j", [(0, 5)], (5,)),
    ("ij->i", [(5, 0)], (5,)),
    ("ij,ij->ij", [(0, 5), (0, 5)], (0, 5)),
    ("ij,j", [(5, 0), (0,)], (5,)),
    ("ij,j->i", [(5, 0), (0,)], (5,)),
    ("ij,kj->ik", [(0, 5), (0, 5)], (0, 0)),
    ("ij,kl->ijkl", [(0, 5), (0, 5)], (0, 5, 0, 5)),
    ("bij,bjk->bik", [(0, 4, 5), (0, 5, 2)], (0, 4, 2)),
    ("ijk,jk->i", [(3, 0, 5), (0, 5)], (3,)),
    ("ijk,lk->ijl", [(3, 0, 5), (0, 5)], (3, 0, 0)),
    ("abcd,dfg->abcfg", [(3, 5, 7, 0), (0, 4, 5)], (3, 5, 7, 4, 5)),
    ("ijk,jk->ik", [(3, 0, 5), (0, 5)], (3, 5)),
    ("ijk,jk->ij", [(3, 0, 5), (0, 5)], (3, 0)),
    ("ik, ijk->j", [(0, 5), (0, 4, 5)], (4,)),
    ("ijk, ik->jk", [(0, 4, 5), (0, 5)], (4, 5)),
    ("i...->...", [(3, 0, 5)], (0, 5)),
    ("ij,...i->j...", [(0, 5), (3, 5, 7, 0)], (5, 3, 5, 7)),
    ("k...,jk", [(0, 5, 4, 3), (5, 0)], (5, 4, 3, 5)),
    ("bn,anm,bm->ba", [(0, 4), (0, 4, 5), (0, 5)], (0, 0)),
    ("ijkl, lmn->kmn", [(3, 5, 7, 0), (0, 4, 5)], (7, 4, 5)),
    ("ijkl, lmn->ijn", [(3, 5, 7, 0), (0, 4, 5)], (3, 5, 5)),
    ("blq,bhlk->bhlqk", [(0, 4, 5), (0, 5, 4, 3)], (0, 5, 4, 5, 3)),
]


@pytest.mark.parametrize(("equation", "shapes", "result_shape"), EMPTY)
def test_empty_operands_give_zeros(equation, shapes, result_shape):
    operands = [torch.ones(shape, requires_grad=True) for shape in shapes]
    result = torch.einsum(equation, *operands)
    assert torch.equal(result, torch.zeros(result_shape))
    result.sum().backward()
    assert [operand.grad.shape for operand in operands] == shapes


# Capitals mark the sparse operands.
MIXED = [
    *("IJ,jk->ik", "ij,JK->ik", "IJ,JK->ik", "IJ,j->i", "IJ,i->j", "IJ,ij->ij", "IJ,IJ->i", "IJ,i,j->", "IJ->ji"),
    *("II->i", "II->", "IJ,ik,jk->ij", "IJ,jk,ik->j", "BIJ,bik,bjk->bij", "BIJ,ik,jk->bij", "BIJ,bjk->bik"),
    *("IJK,jb,kb->ib", "IJK,k->ij", "IJK,ib,jb,kb->", "IJ,k->ijk", "IJ,jk,kb->ib", "IJK,ijb,kb->ijk"),
]


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
@pytest.mark.parametrize("equation", MIXED)
def test_sparse_operands_give_the_dense_result_and_gradients(equation, layout):
    torch.manual_seed(0)
    inputs, sizes = equation.split("->")[0].split(","), {"i": 4, "j": 5, "k": 3, "b": 2}
    leaves = [torch.randn([sizes[label] for label in term.lower()]).double().requires_grad_() for term in inputs]
    dense = [leaf.relu() for leaf in leaves]
    mixed = [x.to_sparse(layout=layout) if term.isupper() else x for term, x in zip(inputs, dense, strict=True)]
    result, expected = torch.einsum(equation.lower(), *mixed).to_dense(), torch.einsum(equation.lower(), *dense)
    np.testing.assert_allclose(result.detach(), np.einsum(equation.lower(), *(x.detach().numpy() for x in dense)))
    ours, theirs = (torch.autograd.grad(out.square().sum(), leaves, retain_graph=True) for out in (result, expected))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("equation", "total"),
    [("ij,ik,jk->ij", 12), ("ij,jk,ik->i", 12), ("ij,jk->ik", 12), ("ij,i,j->ij", 6), ("i,j,ij->", 6)],
)
def test_cost_follows_the_entries(equation, total):
    size = 400_000  # a dense square would take 640 GB
    matrix = torch.sparse_coo_tensor([[0, 7, size - 1], [5, 7, 0]], [1.0, 2, 3], (size, size))
    operands = {"ij": matrix, "i": torch.ones(size), "j": torch.ones(size)}
    terms = equation.split("->")[0].split(",")
    assert torch.einsum(equation, *(operands.get(term, torch.ones(size, 2)) for term in terms)).sum() == total
