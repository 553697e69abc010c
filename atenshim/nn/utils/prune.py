"""Zeroing part of a parameter. It moves to `name_orig`, and each call multiplies that by the buffer `name_mask`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import atenshim
from atenshim._core.arguments import wrap_dim
from atenshim._core.tensor import Tensor
from atenshim.nn.utils._derived import Layer, find_hook, make_permanent, pop_hook, take_parameter

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module


def _validate_pruning_amount_init(amount: object) -> None:
    if not isinstance(amount, Real):
        raise TypeError(f"amount must be an int or a float, not {type(amount).__name__}")
    if not 0 <= float(amount) <= (atenshim.inf if isinstance(amount, Integral) else 1):
        raise ValueError(f"amount must be a count that is not negative, or a share from 0 to 1, but is {amount}")


def _compute_nparams_toprune(amount: float, tensor_size: int) -> int:
    count = int(amount) if isinstance(amount, Integral) else round(amount * tensor_size)
    if count > tensor_size:
        raise ValueError(f"cannot prune {count} when only {tensor_size} are left")
    return count


def _scores(t: Tensor, importance_scores: Tensor | None) -> Tensor:
    if importance_scores is not None and importance_scores.shape != t.shape:
        raise AssertionError(f"importance_scores has size {list(importance_scores.shape)}, not {list(t.shape)}")
    return (t if importance_scores is None else importance_scores).detach()


def _other_dims(t: Tensor, dim: int) -> list[int]:
    """The dims of a slice along `dim`."""
    if t.ndim < 2:
        raise ValueError(f"structured pruning needs at least 2 dims, but the size is {list(t.shape)}")
    return [other for other in range(t.ndim) if other != wrap_dim(dim, t.ndim)]


class BasePruningMethod(ABC):
    """Subclass this, define `compute_mask`, and set PRUNING_TYPE to "unstructured", "structured" or "global".

    The type says what `compute_mask` sees of a tensor that is already pruned: the entries left, the slices along
    `self.dim` that are left, or all of it.
    """

    PRUNING_TYPE: str
    _tensor_name: str

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with more zeros, chosen by the importance scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned value of the module's parameter."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return mask.to(original.dtype) * original

    def __call__(self, module: Module, _inputs: object) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune the module's parameter with `cls(*args, **kwargs)`, on top of any earlier pruning."""
        method, current = cls(*args, **kwargs), getattr(module, name)
        method._tensor_name = name
        if earlier := find_hook(module, BasePruningMethod, lambda hook: hook._tensor_name == name):  # type: ignore[type-abstract]
            method = PruningContainer(
                *(earlier[1] if isinstance(earlier[1], PruningContainer) else earlier[1:]), method
            )
        mask = method.compute_mask(_scores(current, importance_scores), _mask_of(module, name).clone())
        if earlier:
            del module._forward_pre_hooks[earlier[0]]
        else:
            module.register_parameter(f"{name}_orig", take_parameter(module, name))
        module.register_buffer(f"{name}_mask", mask)
        module.register_forward_pre_hook(method)
        method(module, None)
        return method

    def prune(self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None) -> Tensor:
        """A pruned copy of a tensor that belongs to no module."""
        default_mask = atenshim.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), default_mask)

    def remove(self, module: Module) -> None:
        """Write the zeros into the parameter, and give it its name back."""
        original = getattr(module, f"{self._tensor_name}_orig")
        original.data = self.apply_mask(module).detach()
        make_permanent(module, self._tensor_name, original, "orig", "mask")


def _mask_of(module: Module, name: str) -> Tensor:
    mask = module._buffers.get(f"{name}_mask")
    return atenshim.ones_like(getattr(module, name)) if mask is None else mask


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one parameter in turn. The last one works on what the others left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Append a method, which must be for the same parameter as the others."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"expected a BasePruningMethod, not {type(method).__name__}")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(f"this container prunes '{self._tensor_name}', not '{method._tensor_name}'")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, position: int) -> BasePruningMethod:
        return self._pruning_methods[position]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method: Any = self[-1]
        mask = default_mask.to(t.dtype)
        left: Any
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            left = (*[slice(None)] * wrap_dim(method.dim, t.ndim), mask.any(_other_dims(t, method.dim)))
        elif method.PRUNING_TYPE == "global":
            left = ...
        else:
            raise ValueError(f"unknown PRUNING_TYPE {method.PRUNING_TYPE!r}")
        mask[left] = method.compute_mask(t[left], default_mask=mask[left]).to(mask.dtype)
        return mask


class Identity(BasePruningMethod):
    """Prunes nothing, but sets up the mask."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask.expand_as(t)


class _ByRank(BasePruningMethod):
    """Prunes the `amount` entries or slices that rank lowest. A float is a share of those that are left."""

    def __init__(self, amount: float) -> None:
        _validate_pruning_amount_init(amount)
        self.amount = amount

    def _lowest(self, ranks: Tensor) -> Tensor:
        return ranks.topk(_compute_nparams_toprune(self.amount, len(ranks)), largest=False).indices


class L1Unstructured(_ByRank):
    """Prunes the entries of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask.flatten().index_fill(0, self._lowest(t.abs().flatten()), 0).view(t.shape)


class RandomUnstructured(_ByRank):
    """Prunes entries at random."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if not _compute_nparams_toprune(self.amount, t.numel()):  # torch draws nothing then
            return default_mask.clone()
        return default_mask.flatten().index_fill(0, self._lowest(-atenshim.rand_like(t).flatten()), 0).view(t.shape)


class LnStructured(_ByRank):
    """Prunes the slices along `dim` whose `n`-norm is least."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask.index_fill(self.dim, self._lowest(t.norm(self.n, _other_dims(t, self.dim))), 0)


class RandomStructured(_ByRank):
    """Prunes slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        _other_dims(t, self.dim)  # refuses a vector
        if not _compute_nparams_toprune(self.amount, count := t.size(self.dim)):
            return default_mask.clone()
        return default_mask.index_fill(self.dim, self._lowest(atenshim.rand(count)), 0)


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise AssertionError(f"the mask has size {list(self.mask.shape)}, not {list(t.shape)}")
        return default_mask * self.mask.to_dense().to(default_mask.dtype)


def identity(module: Layer, name: str) -> Layer:
    """Set up `name_orig` and a mask of ones, as a pruned state dict needs in order to load."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Layer, name: str, amount: float) -> Layer:
    """Prune `amount` entries at random: a count, or a share of those that are left."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: Layer, name: str, amount: float, importance_scores: Tensor | None = None) -> Layer:
    """Prune the `amount` entries whose values, or scores, have the least magnitude."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Layer, name: str, amount: float, dim: int) -> Layer:
    """Prune `amount` slices along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Layer, name: str, amount: float, n: float | str, dim: int, importance_scores: Tensor | None = None
) -> Layer:
    """Prune the `amount` slices along `dim` whose values, or scores, have the least `n`-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Layer, name: str, mask: Tensor) -> Layer:
    """Prune where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several (module, name) pairs as if they were one tensor, with `pruning_method(**kwargs)`."""
    method, targets = pruning_method(**kwargs), list(parameters)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global pruning needs an unstructured method, but this one is {method.PRUNING_TYPE}")
    method._tensor_name = "all"
    scores = [_scores(getattr(*target), (importance_scores or {}).get(target)) for target in targets]
    masks = atenshim.cat([_mask_of(*target).flatten() for target in targets])
    masks = PruningContainer(method).compute_mask(atenshim.cat([part.flatten() for part in scores]), masks)
    for target, part, mask in zip(targets, scores, masks.split([part.numel() for part in scores]), strict=True):
        custom_from_mask(*target, mask.view(part.shape))


def remove(module: Layer, name: str) -> Layer:
    """Make the pruning permanent: the parameter keeps its zeros, and loses its mask."""
    pop_hook(module, BasePruningMethod, name, lambda hook: hook._tensor_name == name).remove(module)  # type: ignore[type-abstract]
    return module


def is_pruned(module: Module) -> bool:
    """Whether the module, or any module in it, has a pruning mask."""
    return any(
        isinstance(hook, BasePruningMethod) for part in module.modules() for hook in part._forward_pre_hooks.values()
    )
