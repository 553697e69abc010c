"""Defining ops of your own, to be called as `ops.namespace.name`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from atenshim._missing import missing_name as _missing_name
from atenshim.library._custom_op import CustomOpDef as CustomOpDef
from atenshim.library._custom_op import custom_op as custom_op
from atenshim.library._inference import infer_schema as infer_schema
from atenshim.library._library import Library as Library
from atenshim.library._library import define as define
from atenshim.library._library import impl as impl
from atenshim.library._library import register_autograd as register_autograd
from atenshim.library._library import register_fake as register_fake
from atenshim.library._library import register_kernel as register_kernel
from atenshim.library._register_operators import RegisterOperators as RegisterOperators

impl_abstract = register_fake

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.library", name)
