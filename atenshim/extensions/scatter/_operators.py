"""`ops.torch_scatter`."""

from atenshim.extensions._registration import define_ops
from atenshim.extensions.scatter import _scatter, _segments

_BY_INDEX = "Tensor src, Tensor index, int dim, Tensor? out, int? dim_size"
_BY_SORTED_INDEX = "Tensor src, Tensor index, Tensor? out, int? dim_size"
_BY_POINTERS = "Tensor src, Tensor indptr, Tensor? out"

for _module, _arguments, _names in (
    (_scatter, _BY_INDEX, "scatter_sum scatter_mul scatter_mean scatter_min scatter_max"),
    (_segments, _BY_SORTED_INDEX, "segment_sum_coo segment_mean_coo segment_min_coo segment_max_coo"),
    (_segments, _BY_POINTERS, "segment_sum_csr segment_mean_csr segment_min_csr segment_max_csr gather_csr"),
    (_segments, "Tensor src, Tensor index, Tensor? out", "gather_coo"),
):
    for _name in _names.split():
        _result = "(Tensor, Tensor)" if "_min" in _name or "_max" in _name else "Tensor"
        define_ops("torch_scatter", {f"{_name}({_arguments}) -> {_result}": getattr(_module, _name)})
