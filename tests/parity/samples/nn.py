"""The ops behind torch.nn, beyond what op_db covers."""

import torch

from tests.parity.tables import by_name, deliberate, op_db_call, samples


def randn(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape))).requires_grad_()


def functional(name, *args, **kwargs):
    """A sample of one nn.functional call."""
    return lambda torch, args, kwargs: getattr(torch.nn.functional, name)(*args, **kwargs), args, kwargs


@op_db_call("nn.functional.embedding_bag")
def weight_first(torch, _name, weight, args, kwargs):
    return torch.nn.functional.embedding_bag(args[0], weight, **kwargs)


@op_db_call("nn.functional.triplet_margin_with_distance_loss")
def with_own_distance(torch, name, input, args, kwargs):
    """The samples hold a layer of real torch's."""
    return by_name(name)(torch, input, args, kwargs | {"distance_function": torch.nn.PairwiseDistance()})


@samples("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def dropouts(name):
    for input in (randn(4, 5, 3), randn(6, 4, dtype=torch.float32).detach().T):
        for p, train in ((0.3, True), (0.3, False), (1.0, True), (1.5, True)):
            yield lambda torch, *args: (getattr(torch, name)(*args), torch.rand(2)), input, p, train
        yield lambda torch, input: getattr(torch, f"{name}_")(input * 2, 0.4, True), input


@samples("embedding", "embedding_renorm_")
def embeddings(name):
    index, weight = torch.tensor([[3, 1], [3, 0]]), randn(5, 2)
    if name == "embedding_renorm_":
        yield lambda torch, *args: torch.embedding_renorm_(*args), weight.detach() * 2, index, 1.0, 1.0
        return
    for indices in (index, index.int(), index[:0], index[0, 0], index + 2, -index, index.double()):
        yield functional("embedding", indices, weight, sparse=True)
    for padding_idx in (1, -2, 5):
        yield functional("embedding", index, weight, padding_idx, sparse=True)
    flat, offsets = index.flatten(), torch.tensor([0, 0, 3])
    for mode in ("sum", "mean", "max", "median"):
        yield functional("embedding_bag", flat, weight, offsets, mode=mode, sparse=mode != "max", padding_idx=1)
        yield functional("embedding_bag", flat[:0], weight, offsets[:2], mode=mode)
    yield functional("embedding_bag", flat, weight, offsets, mode="sum", sparse=True, per_sample_weights=randn(4))
    for bad_index, bad_offsets in ((flat + 2, offsets), (flat, offsets + 1), (flat, offsets * 2), (index, offsets)):
        yield functional("embedding_bag", bad_index, weight, bad_offsets)


@samples("nll_loss", "cross_entropy_loss")
def class_losses(op_name):
    name = "nll_loss" if op_name == "nll_loss" else "cross_entropy"
    scores, classes = randn(4, 3), torch.tensor([2, 0, 1, 2])
    for target in (classes.byte(), classes * 0 - 100, classes + 1, classes - 1, classes[:3], classes[:, None]):
        yield functional(name, scores, target)
    yield functional(name, scores, classes, torch.zeros(3, dtype=torch.float64))
    yield functional(name, scores[:0], classes[:0])
    yield functional(name, randn(3), classes[:1], reduction="none")
    yield functional(name, scores, classes, size_average=False)
    yield functional(name, scores, classes, reduce=False)
    yield functional(name, scores, classes, reduction="average")
    yield functional(name, scores.detach().masked_fill(classes[:, None] == 0, -torch.inf), classes, ignore_index=0)
    for reduction in ("none", "mean", "sum") if name == "cross_entropy" else ():
        settings = {"weight": randn(3).detach().abs(), "reduction": reduction, "label_smoothing": 0.2}
        yield functional(name, scores, classes, ignore_index=2, **settings)
        yield functional(name, randn(3), classes[0], **settings)
        yield functional(name, randn(2, 3, 2), classes.reshape(2, 2), **settings)
        yield functional(name, scores, scores.detach().softmax(1), **settings)


@samples("binary_cross_entropy", "binary_cross_entropy_with_logits")
def binary_losses(name):
    target = torch.tensor([0.0, 1.0, 0.0, 1.0])
    for input in ([0.0, 0.0, 1.0, 1.0], [-200.0, -200.0, 200.0, 0.0]):
        yield functional(name, torch.tensor(input, requires_grad=True), target, reduction="none")
    yield functional(name, target, target[:, None])
    yield functional(name, target, target.long())


@samples("batch_norm", "instance_norm", "layer_norm", "group_norm", "rms_norm")
def second_derivatives(name):
    arguments = {"batch_norm": (None, None, None, None, True), "instance_norm": (), "group_norm": (2,)}

    def gradient(torch, input):
        output = getattr(torch.nn.functional, name)(input, *arguments.get(name, ([3],)))
        return torch.autograd.grad(output.sin().sum(), input, create_graph=True)

    yield gradient, randn(2, 4, 3)


@samples(*(f"max_pool{rank}d_with_indices" for rank in (1, 2, 3)))
def maxima_with_positions(name):
    input = randn(2, *(5, 4, 3)[: int(name[8])])
    for cells in (input, torch.full_like(input, -torch.inf)):
        yield lambda torch, cells: getattr(torch.ops.aten, name)(cells, [3], [2], [1]), cells


@samples("im2col")
def image_to_columns():
    yield functional("unfold", randn(2, 4, 5), (2, 3), (2, 1), 1, 2)


@samples("col2im")
def columns_to_image():
    yield functional("fold", randn(2, 8, 9), (4, 5), 2, (2, 1), (1, 0), (1, 1))
    yield functional("fold", randn(2, 8, 16), (4, 5), 2, (2, 1), (1, 0), (1, 1))


@op_db_call("nn.functional.multi_head_attention_forward")
def with_moderate_scores(torch, name, query, args, kwargs):
    """The samples' scores run into thousands, where one rounding in float32 moves a weight in its fourth digit."""
    if query.dtype is torch.float32:
        query, *args = (arg / 8 if isinstance(arg, torch.Tensor) else arg for arg in (query, *args))
    return by_name(name)(torch, query, args, kwargs)


deliberate(
    "no-integer-mixing",
    "nn.functional.interpolate",
    when=lambda sample, dtype: dtype is torch.uint8 and sample.kwargs["mode"].startswith("bi"),
)
