"""The idioms of libraries built on torch. They hold for both, and each suite supplies a `torch` fixture."""

import contextlib
import threading
from collections import OrderedDict
from importlib import import_module
from typing import Optional

import pytest


def module(torch, name):
    return import_module(f"{torch.__name__}.{name}")


def test_a_device_is_the_default_within_its_block_and_thread(torch):
    elsewhere = []
    with torch.device("meta") as meta:
        layer = torch.nn.Linear(2, 3)
        thread = threading.Thread(target=lambda: elsewhere.append(torch.ones(1).device.type))
        thread.start()
        thread.join()
        with torch.device("cpu"):
            data = torch.tensor([1.0, 0.0])
        assert torch.get_default_device() == torch.arange(2).device == meta
        assert data.to_sparse().to_dense().tolist() == [1, 0] and torch.zeros(1, device="cpu").is_cpu
    assert layer.weight.is_meta and torch.ones(1).is_cpu and elsewhere == ["cpu"]


def test_the_default_device_lasts_until_it_is_reset(torch):
    torch.set_default_device("meta")
    try:
        assert torch.eye(2).is_meta
    finally:
        torch.set_default_device(None)
    assert torch.eye(2).is_cpu


def test_a_handle_clears_a_librarys_own_tables(torch):
    hooks, options = OrderedDict(), OrderedDict()
    with module(torch, "utils.hooks").RemovableHandle(hooks, extra_dict=options) as handle:
        assert not hooks
        hooks[handle.id], options[handle.id] = print, True
    assert not hooks and not options


def test_an_accumulators_prehook_comes_after_the_leafs_hooks(torch):
    leaf = torch.tensor(1.0, requires_grad=True)
    result = leaf * 1
    result.grad_fn.next_functions[0][0].register_prehook(lambda grads: (grads[0] + 1,))
    leaf.register_hook(lambda grad: grad * 10)
    result.backward()
    assert leaf.grad == 11


def test_checkpoint_takes_its_own_options(torch):
    checkpoint, entered = module(torch, "utils.checkpoint").checkpoint, []

    @contextlib.contextmanager
    def noted(name):
        entered.append(name)
        yield

    x = torch.zeros(2, requires_grad=True)
    options = {"determinism_check": "none", "early_stop": False, "debug": False, "use_reentrant": False}
    checkpoint(torch.sin, x, context_fn=lambda: (noted("first"), noted("again")), **options).sum().backward()
    assert entered == ["first", "again"] and x.grad.tolist() == [1, 1]
    with pytest.raises(ValueError, match="determinism_check"):
        checkpoint(torch.sin, x, use_reentrant=False, determinism_check="strict")


def test_the_less_common_spellings_of_calls(torch):
    dense, indices = torch.tensor([[0.0, 2.0]]), torch.tensor([[0], [1]])
    assert dense.to_sparse(layout=torch.strided) is dense
    assert torch.equal(dense.to_sparse_csr().to_sparse(layout=torch.strided), dense)
    assert torch.equal(torch.sparse.FloatTensor(indices=indices, values=dense[0, 1:], size=(1, 2)).to_dense(), dense)
    assert torch.roll(dense, 1, dims=None).tolist() == [[2, 0]]
    torch.asarray(module(torch, "utils.dlpack").to_dlpack(dense)).add_(1)
    assert torch.torch.equal(dense, torch.tensor([[1.0, 3.0]]))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_constant_can_be_written_to_an_expanded_tensor(torch):
    row = torch.ones(3)
    row.expand(2, 3).zero_()
    row.expand(2, 3).masked_fill_(torch.tensor([[True, False, False], [True, False, False]]), 4)
    assert row.tolist() == [4, 0, 0]


def test_futures_chain_and_collect(torch):
    first, failing = torch.futures.Future(), torch.futures.Future()
    doubled = first.then(lambda done: done.value() * 2)
    both = torch.futures.collect_all([doubled, torch.jit.fork(lambda: torch.ones(()))])
    assert not both.done()
    first.set_result(4)
    assert doubled.wait() == 8 and both.done() and torch.futures.wait_all([first, doubled]) == [4, 8]
    failing.set_exception(KeyError("lost"))
    with pytest.raises(KeyError, match="lost"):
        failing.wait()


def test_jit_isinstance_looks_inside(torch):
    x, holds = torch.ones(1), torch.jit.isinstance
    assert holds((x, None), tuple[torch.Tensor, Optional[int]]) and holds({"a": [1]}, dict[str, list[int]])  # noqa: UP045
    assert not (holds([x, 1], list[torch.Tensor]) or holds((x,), tuple[torch.Tensor, int]) or holds(x, int))


def test_a_loaders_iterator_can_be_wrapped(torch):
    loaders = module(torch, "utils.data.dataloader")

    class Negating(loaders.DataLoader):
        def _get_iterator(self):
            inner = super()._get_iterator()
            assert isinstance(inner, loaders._BaseDataLoaderIter) and len(inner) == 2
            return map(torch.neg, inner)

    assert [batch.tolist() for batch in Negating([1, 2, 3], 2)] == [[-1, -2], [-3]]


def test_pipes_chain_by_their_registered_names(torch):
    data, pipes = module(torch, "utils.data"), module(torch, "utils.data.datapipes.iter")

    @data.functional_datapipe("summed_in_pairs")
    class Pairs(pipes.Batcher):
        def __init__(self, source):
            super().__init__(source, 2, wrapper_class=sum)

    assert list(pipes.IterableWrapper([0, -1, 2, 3]).filter(bool).map(abs).summed_in_pairs()) == [3, 3]


def test_a_subclass_builds_its_repr_from_torchs_pieces(torch):
    text = torch._tensor_str._tensor_str(torch.eye(2).long(), 2)
    whole = torch._tensor_str._add_suffixes(f"A({text}", ["n=2"], 2, force_newline=False)
    assert whole == "A([[1, 0],\n   [0, 1]], n=2)"


def test_a_table_of_limits_may_include_the_float8_types(torch):
    assert (torch.finfo(torch.float8_e4m3fn).max, torch.finfo(torch.float8_e5m2).eps) == (448, 0.25)


def test_an_operator_is_offered_as_its_method_and_can_still_decline(torch):
    class Lazy:
        @classmethod
        def __torch_function__(cls, func, _types, _args, _kwargs=None):
            return func

    x, tensor = torch.ones(1), torch.Tensor
    offered = x @ Lazy(), x - Lazy(), x < Lazy(), x // Lazy()
    assert offered == (
        tensor.matmul,
        tensor.sub,
        tensor.lt,
        tensor.__floordiv__,
    )
    assert x.as_subclass(type("Own", (tensor,), {})).__add__("text") is NotImplemented


def test_growing_a_dense_dim_keeps_the_values_in_memory_order(torch):
    a = torch.sparse_coo_tensor([[0]], [[[1.0, 2.0], [3.0, 4.0]]], (1, 2, 2), check_invariants=True)
    assert a.sparse_resize_((1, 2, 3), 1, 2)._values().flatten()[:4].tolist() == [1, 2, 3, 4]


def test_a_function_marked_for_autocast_runs_as_it_is(torch):
    class Double(torch.autograd.Function):
        forward = staticmethod(torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.half)(lambda _, x: x * 2))
        backward = staticmethod(torch.amp.custom_bwd(lambda _, grad: grad * 2, device_type="cuda"))

    x = torch.ones((), requires_grad=True)
    y = Double.apply(x)
    assert torch.autograd.grad(y, x) == (2,) and y.dtype is torch.float32


@pytest.mark.parametrize("name", ["ModuleDict", "ParameterDict", "ModuleList", "ParameterList"])
def test_an_empty_container_calls_no_method_that_a_subclass_may_have_taken_over(torch, name):
    assert len(type("Metrics", (getattr(torch.nn, name),), {"update": None, "extend": None})()) == 0
