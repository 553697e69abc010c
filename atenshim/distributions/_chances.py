"""Bases for the laws that take either `probs` or `logits`, and work out the other when it is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import broadcast_all, lazy_property, logits_to_probs, probs_to_logits


class _Chances(Distribution):
    _is_binary: bool

    @staticmethod
    def _chosen(probs: Any, logits: Any) -> tuple[str, Any]:
        if (probs is None) == (logits is None):
            raise ValueError("give either probs or logits, but not both")
        return ("logits", logits) if probs is None else ("probs", probs)

    @lazy_property
    def probs(self) -> Tensor:
        """The chances as probabilities."""
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        """The chances on a log scale: log-odds for two outcomes, and log-probabilities for classes."""
        return probs_to_logits(self.probs, self._is_binary)

    @property
    def _param(self) -> Tensor:
        return self.probs if "probs" in vars(self) else self.logits

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._param.shape


class Binary(_Chances):
    """Each law of the batch has one chance of success."""

    _is_binary = True
    arg_constraints: Mapping[str, Any] = {"probs": constraints.unit_interval, "logits": constraints.real}

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        name, chances = self._chosen(probs, logits)
        (vars(self)[name],) = broadcast_all(chances)
        super().__init__(self.param_shape, (), validate_args)


class Choice(_Chances):
    """Each law of the batch has a chance for each category, along the last dim. They are normalised here."""

    _is_binary, _draws_vectors = False, True
    arg_constraints: Mapping[str, Any] = {"probs": constraints.simplex, "logits": constraints.real_vector}

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        name, chances = self._chosen(probs, logits)
        if not (chances := chances.to_dense()).ndim:
            raise ValueError(f"{name} needs a dim of categories, but is 0-dim")
        vars(self)[name] = chances / chances.sum(-1, True) if logits is None else chances - chances.logsumexp(-1, True)
        self._num_events = chances.size(-1)
        super().__init__(chances.shape[:-1], chances.shape[-1:] if self._draws_vectors else (), validate_args)
