"""Embedding tables. With `sparse=True` the gradient holds only the rows that were read."""

from __future__ import annotations

from typing import Any, Self

from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.functional._embedding import padding_row
from atenshim.nn.modules._functional import settings_text
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter, empty_parameter

_DEFAULTS = {"padding_idx": None, "max_norm": None, "norm_type": 2, "scale_grad_by_freq": False, "sparse": False}


class _Table(Module):
    def __init__(
        self,
        shape: tuple[int, int],
        padding_idx: int | None,
        weight: Tensor | None,
        device: DeviceLike | None,
        dtype: ScalarType | None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, shape[0])
        if weight is None:
            self.weight = empty_parameter(shape, device, dtype)
            self.reset_parameters()
        elif weight._shape != shape:
            raise AssertionError(f"a weight of size {list(weight.shape)} does not fit an embedding of {list(shape)}")
        else:
            self.weight = Parameter(weight, requires_grad=weight.dtype.is_inexact)

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, *args: Any, **kwargs: Any) -> Self:
        """A table on the memory of `embeddings`. The other arguments are the constructor's, after its sizes."""
        if embeddings.ndim != 2:
            raise AssertionError(f"embeddings must be 2-dimensional, but have size {list(embeddings.shape)}")
        constructor: Any = cls
        table: Self = constructor(*embeddings.shape, *args, _weight=embeddings, **kwargs)
        return table.requires_grad_(not freeze)

    def reset_parameters(self) -> None:
        """Draw standard normal rows, and zero the padding row."""
        init.normal_(self.weight)
        if self.padding_idx is not None and not self.weight.is_meta:
            self.weight.detach()[self.padding_idx] = 0

    def _settings(self, *others: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_DEFAULTS, *others)}

    def _describe(self, *names: str) -> str:
        changed = [name for name in names if name not in _DEFAULTS or getattr(self, name) != _DEFAULTS[name]]
        return f"{self.num_embeddings}, {self.embedding_dim}, {settings_text(self, *changed)}".rstrip(", ")


class Embedding(_Table):
    """A table of learnt rows, looked up by index. With `sparse=True` its gradient holds only the rows used."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        if _freeze:
            self.weight.requires_grad_(False)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, **self._settings())

    def extra_repr(self) -> str:
        return self._describe(*_DEFAULTS)


class EmbeddingBag(_Table):
    """An Embedding that gives the sum, mean or maximum of each bag of rows."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.mode, self.include_last_offset = mode, include_last_offset
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        settings = self._settings("mode", "include_last_offset")
        return F.embedding_bag(input, self.weight, offsets, per_sample_weights=per_sample_weights, **settings)

    def extra_repr(self) -> str:
        return self._describe("max_norm", "norm_type", "scale_grad_by_freq", "mode", "padding_idx")
