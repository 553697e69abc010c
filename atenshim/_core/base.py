"""A tensor's metadata and storage."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any, Self, overload

from atenshim._core.arguments import wrap_dim
from atenshim._core.size import Size, contiguous_strides, trusted_size
from atenshim._core.storage import Placeholder, SparseStorage, Version
from atenshim._kernels.arrays import Array
from atenshim.c10 import Device, Layout, MemoryFormat, ScalarType, TensorOptions
from atenshim.c10.device import CPU
from atenshim.c10.layout import STRIDED
from atenshim.c10.limits import ON_VALUES
from atenshim.c10.scalar_type import FROM_NUMPY

_ROW_MAJOR = (MemoryFormat.Contiguous, MemoryFormat.Preserve)
_KINDS_OF_DATA = ("_array", "_sparse", "_placeholder")


class NeedsStridedError(NotImplementedError):
    """Code that reads a strided tensor's memory has met a sparse tensor."""

    def __init__(self, layout: object) -> None:
        self.layout = layout
        self.name_op("")

    def name_op(self, name: str) -> None:
        call = f"{name}()" if name else "this call"
        self.message = f"{call} needs a strided tensor, not {self.layout}; {ON_VALUES}"

    def __str__(self) -> str:
        return self.message


class _NoArray:
    """Reached only when a tensor has no `_array` of its own, so dense code can never misread a sparse tensor."""

    def __get__(self, tensor: TensorBase | None, _owner: type | None = None) -> Any:
        if tensor is None:
            return self
        if (placeholder := tensor._placeholder) is not None:
            return placeholder.read(tensor)
        if "_array" in tensor.__dict__:  # another thread has just brought it back
            return tensor._array
        if tensor._sparse is None:
            raise RuntimeError("the tensor is undefined")
        raise NeedsStridedError(tensor.layout)


class TensorBase:
    """What a tensor knows without autograd: its shape, dtype, layout and device.

    Holds one of `_array` (strided), `_sparse` and `_placeholder`. Class defaults keep creation cheap.
    """

    if TYPE_CHECKING:
        _array: Array
    else:
        _array = _NoArray()
    _sparse: SparseStorage | None = None
    _placeholder: Placeholder | None = None
    _counter: Version | None = None

    def _shared_version(self) -> Version:
        counter: Version = self._counter or self.__dict__.setdefault("_counter", Version())
        return counter

    @property
    def _version(self) -> int:
        return self._shared_version().writes + (self._sparse.replacements if self._sparse else 0)

    def _count_write(self) -> None:
        self._shared_version().writes += 1

    def _mark_escaped(self) -> Self:
        """Note that the memory can now be written where no count is kept, such as through NumPy."""
        self._shared_version().escaped = True
        return self

    def _share_version(self, version: Version) -> Self:
        """For a new tensor on memory whose writes `version` already counts."""
        self._counter = version
        return self

    def _hold(self, data: Array | SparseStorage | Placeholder) -> Self:
        """Hold `data` in place of what the tensor held. Its history and version stay."""
        kind = (
            "_sparse"
            if isinstance(data, SparseStorage)
            else "_placeholder"
            if isinstance(data, Placeholder)
            else "_array"
        )
        self.__dict__[kind] = data  # first, so that another thread never finds the tensor empty
        for other in _KINDS_OF_DATA:
            if other != kind:
                self.__dict__.pop(other, None)
        return self

    def _hold_data_of(self, source: TensorBase) -> Self:
        """Alias the source's data, whatever its kind."""
        mine, theirs = self.__dict__, source.__dict__.copy()  # another thread may be bringing its data back
        for name in _KINDS_OF_DATA:
            if name in theirs:
                mine[name] = theirs[name]
            else:
                mine.pop(name, None)
        self._counter = source._shared_version()
        return self

    @property
    def shape(self) -> Size:
        """The length of each dim."""
        described = self._sparse or self._placeholder
        return trusted_size(self._array.shape) if described is None else described.shape

    @property
    def _shape(self) -> tuple[int, ...]:
        """`shape` as a plain tuple, which is quicker to make and to slice."""
        described = self._sparse or self._placeholder
        return self._array.shape if described is None else tuple(described.shape)

    @property
    def dtype(self) -> ScalarType:
        """The type of the elements."""
        described = self._sparse or self._placeholder
        return FROM_NUMPY[self._array.dtype] if described is None else described.dtype

    @property
    def layout(self) -> Layout:
        """How the cells are stored: `strided`, or a sparse format."""
        described = self._sparse or self._placeholder
        return STRIDED if described is None else described.layout

    @property
    def device(self) -> Device:
        """Where the data lives: "cpu", or "meta" if there is none."""
        described = self._sparse or self._placeholder
        return CPU if described is None else described.device

    @property
    def ndim(self) -> int:
        """How many dims the tensor has."""
        described = self._sparse or self._placeholder
        return self._array.ndim if described is None else len(described.shape)

    @property
    def is_sparse(self) -> bool:
        """Whether the layout is COO. As in torch, it is False for CSR, CSC, BSR and BSC."""
        return (self._sparse or self._placeholder) is not None and self.layout is Layout.Sparse

    @property
    def is_sparse_csr(self) -> bool:
        """Whether the layout is `sparse_csr`."""
        return self.layout is Layout.SparseCsr

    @property
    def is_cpu(self) -> bool:
        """Whether the tensor has data in main memory."""
        return self.device.is_cpu()

    @property
    def is_meta(self) -> bool:
        """Whether the tensor has a shape and dtype but no data."""
        return self._placeholder is not None and self._placeholder.device.is_meta()

    is_cuda = is_mps = is_xpu = is_quantized = is_mkldnn = is_nested = False

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """`numel() * itemsize`, refused for COO. `memory.nbytes` counts what a sparse tensor stores."""
        if self.is_sparse:
            raise RuntimeError("a COO tensor has no nbytes; atenshim.memory.nbytes(t) counts what it stores")
        return self.numel() * self.itemsize

    @overload
    def size(self, dim: None = None) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> Size | int:
        """The shape, or the length of one dim."""
        if dim is None:
            return self.shape
        shape = self._shape
        return shape[
            dim if type(dim) is int and -len(shape) <= dim < len(shape) else wrap_dim(dim, len(shape), scalar_ok=False)
        ]

    @overload
    def stride(self, dim: None = None) -> tuple[int, ...]: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> tuple[int, ...] | int:
        """How many elements apart in memory neighbours are, along every dim or along `dim`."""
        if self.layout.is_compressed:
            raise RuntimeError(f"{self.layout} tensors do not have strides")
        shape = self._shape
        if self.is_sparse:
            strides = (0,) * len(shape)
        elif self._placeholder is not None and self._placeholder.knows_strides:
            strides = self._placeholder.strides or contiguous_strides(shape)
        elif 0 in shape:
            strides = contiguous_strides(shape)
        else:
            strides = tuple(step // self._array.itemsize for step in self._array.strides)
        return strides if dim is None else strides[wrap_dim(dim, len(shape), scalar_ok=False)]

    def is_contiguous(self, memory_format: MemoryFormat = MemoryFormat.Contiguous) -> bool:
        """Whether the elements lie without gaps, in the order of `memory_format`."""
        if (described := self._sparse or self._placeholder) is not None:
            if described.layout.is_compressed:
                raise RuntimeError(f"{self.layout} tensors do not have is_contiguous")
            if self.is_sparse:
                return False
            if self._placeholder is not None and self._placeholder.knows_strides:
                steps = zip(described.shape, self.stride(), contiguous_strides(described.shape), strict=True)
                return 0 in described.shape or all(size == 1 or step == dense for size, step, dense in steps)
        if memory_format in _ROW_MAJOR:
            return self._array.flags.c_contiguous
        rank = 4 if memory_format is MemoryFormat.ChannelsLast else 5
        return self.ndim == rank and self._array.transpose(0, *range(2, rank), 1).flags.c_contiguous

    def dim(self) -> int:
        """How many dims the tensor has."""
        return self._array.ndim if (self._sparse or self._placeholder) is None else self.ndim

    def numel(self) -> int:
        """How many cells the shape has, stored or not."""
        return self._array.size if (self._sparse or self._placeholder) is None else prod(self._shape)

    def element_size(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    def is_floating_point(self) -> bool:
        """Whether the dtype is a real floating one."""
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        """Whether the dtype has an imaginary part."""
        return self.dtype.is_complex

    def is_signed(self) -> bool:
        """Whether the dtype can hold negative numbers."""
        return self.dtype.is_signed

    def get_device(self) -> int:
        """The device's index, which is -1 on the CPU."""
        return -1

    ndimension, nelement = dim, numel

    # ATen's C++ spellings.

    def sizes(self) -> Size:
        """C++'s spelling of `shape`."""
        return self.shape

    def strides(self) -> tuple[int, ...]:
        """C++'s spelling of `stride()`."""
        return self.stride()

    def scalar_type(self) -> ScalarType:
        """C++'s spelling of `dtype`."""
        return self.dtype

    def options(self) -> TensorOptions:
        """The dtype, layout and device as a `TensorOptions`, to make a similar tensor with."""
        return TensorOptions(self.dtype).layout(self.layout).device(self.device)

    def defined(self) -> bool:
        """Always True, since Python has None for C++'s undefined tensor."""
        return "_array" in self.__dict__ or (self._sparse or self._placeholder) is not None
