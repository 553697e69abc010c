"""C++ names that Python spells another way."""


def _table(counterparts: dict[str, str]) -> dict[str, str]:
    return {name: counterpart for names, counterpart in counterparts.items() for name in names.split()}


# Below at::, c10:: or torch::. An entry also covers the names inside it.
NAMES = _table(
    {
        "ArrayRef IntArrayRef IntList SymIntArrayRef TensorList ITensorListRef List SmallVector DimVector": "a list",
        "autograd::variable_list autograd::tensor_list": "a list",
        "OptionalArrayRef OptionalIntArrayRef": "a list or None",
        "Dict": "a dict",
        "optional make_optional": "the value, or None",
        "nullopt indexing::None": "None",
        "Scalar SymInt SymFloat SymBool complex": "a Python number",
        "IValue intrusive_ptr make_intrusive MaybeOwned": "the object itself",
        "CheckedFrom string_view str toString": "a str",
        "irange": "range",
        "multiply_integers": "math.prod",
        "Half BFloat16": "c10.kHalf and c10.kBFloat16; convert to opmath_type for a Numba loop",
        "CppTypeToScalarType": "scalar_t itself, which is a dtype",
        "acc_type": "c10.opmath_type(dtype)",
        "TensorAccessor": "the ndarray of t.accessor(dtype, ndim)",
        "indexing::Slice": "a slice: t[start:stop]",
        "indexing::Ellipsis": "...",
        "autograd::Variable": "Tensor",
        "autograd::Function": "a subclass of at.autograd.Function, whose backward takes one argument for each output",
        "autograd::AutogradContext": "the ctx of an autograd.Function",
        "autograd::any_variable_requires_grad": "any(t.requires_grad for t in tensors)",
        "GradMode": "atenshim.is_grad_enabled() and set_grad_enabled()",
        "CustomClassHolder jit::CustomClassHolder class_": "a Python class",
        "Dispatcher": "ops.namespace.name(...)",
        "DispatchKey": 'its name as a string, such as "CPU"',
        "Library TORCH_LIBRARY": 'library.Library(namespace, "DEF")',
        "TORCH_LIBRARY_FRAGMENT": 'library.Library(namespace, "FRAGMENT")',
        "TORCH_LIBRARY_IMPL": 'library.Library(namespace, "IMPL", key)',
        "TORCH_FN TORCH_SELECTIVE_NAME TORCH_SELECTIVE_SCHEMA C10_LIKELY C10_UNLIKELY": "its argument alone",
        "PYBIND11_MODULE TORCH_EXTENSION_NAME": "the Python module itself",
        "TORCH_API C10_API C10_EXPORT C10_IMPORT C10_UNUSED C10_RESTRICT C10_HOST_DEVICE C10_ALWAYS_INLINE": "nothing",
        "DeviceGuard OptionalDeviceGuard": "nothing",
    }
)

METHODS = _table(
    {
        "mutable_data_ptr": "t.data_ptr(dtype)",
        "packed_accessor32 packed_accessor64": "t.accessor(dtype, ndim)",
        "index": "t[...]",
        "slice": "at.slice(t, dim, start, end), or t[start:end]",
        "sym_size sym_sizes sym_numel": "t.size() and t.numel()",
        "set_requires_grad": "t.requires_grad_(flag)",
        "is_same": "t is other",
    }
)

# Members of the C++ types that stand around tensors. These names are reported whatever they are called on.
MEMBERS = _table(
    {
        "vec": "list(t.sizes())",
        "value": "the value itself, which is None where the optional is empty",
        "has_value": "x is not None",
        "value_or": "default if x is None else x",
        "get_saved_variables": "ctx.saved_tensors",
        "saved_data": 'an attribute: ctx.name for ctx->saved_data["name"]',
        "needs_input_grad": "a tuple: ctx.needs_input_grad[i]",
        "save_for_backward mark_dirty mark_non_differentiable": "the same, with the tensors as separate arguments",
        "toInt toDouble toBool toTensor toIntList toIntVector toStringRef toScalar toOptional": "the value itself",
    }
)

# Calls in C++, and properties in Python.
PROPERTIES = {
    **{name: f"a property: t.{name}, or at.{name}(t)" for name in ("is_sparse", "is_sparse_csr", "layout")},
    **{name: f"a property: t.{name}, or at.{name}(t)" for name in ("dtype", "device")},
    **{
        name: f"a property: t.{name}"
        for name in (
            "is_cpu",
            "is_cuda",
            "is_meta",
            "is_leaf",
            "requires_grad",
            "grad",
            "grad_fn",
            "itemsize",
            "nbytes",
        )
    },
}
