"""The torch names that libraries import, test against or ask about, and that atenshim does not provide.

A name is written from its module on, without `torch.`. The modules that it implies exist too.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


def _within(module: str, names: str) -> list[str]:
    return [f"{module}.{name}".lstrip(".") for name in names.split()]


# By the subject that the project leaves out. Each is a class that can be named and subclassed, and raises when called.
REFUSED = {
    "distributed training": [
        *_within("distributed", "init_process_group destroy_process_group new_group get_rank get_world_size"),
        *_within("distributed", "get_backend barrier broadcast reduce gather scatter send recv all_reduce all_gather"),
        *_within("distributed", "all_gather_object broadcast_object_list all_to_all ReduceOp ProcessGroup group"),
        *_within("distributed.rpc", "init_rpc shutdown rpc_sync rpc_async remote RRef TensorPipeRpcBackendOptions"),
        *_within("nn", "DataParallel SyncBatchNorm"),
        *_within("nn.parallel", "DataParallel DistributedDataParallel"),
        *_within("nn.parallel.data_parallel", "DataParallel data_parallel"),
        *_within("nn.parallel.scatter_gather", "gather scatter scatter_kwargs"),
        *_within("nn.parallel", "gather scatter replicate parallel_apply"),
        *_within("nn.parallel.distributed", "DistributedDataParallel"),
        *_within("distributed", "fsdp.FullyShardedDataParallel optim.ZeroRedundancyOptimizer"),
        *_within("utils.data", "DistributedSampler distributed.DistributedSampler"),
    ],
    "accelerators": [
        *_within("", "Stream Event"),
        *_within("cuda", "Stream Event CUDAGraph stream current_stream default_stream graph cudart mem_get_info"),
        *_within("cuda", "get_device_properties get_device_capability memory_stats memory_summary"),
        *_within("cuda", "get_rng_state set_rng_state set_per_process_memory_fraction"),
        *_within("cuda.comm", "broadcast broadcast_coalesced reduce_add scatter gather"),
        *_within("sparse", "SparseSemiStructuredTensor to_sparse_semi_structured"),
        *_within("xpu", "Stream Event synchronize"),
    ],
    "profiling": [
        *_within("profiler", "profile schedule tensorboard_trace_handler ProfilerActivity ProfilerAction"),
        *_within("autograd.profiler", "profile emit_nvtx EventList"),
        *_within("autograd.profiler_legacy", "profile"),
        *_within("utils.benchmark", "Timer Compare Measurement"),
        *_within("utils.flop_counter", "FlopCounterMode"),
    ],
    "compilation and export": [
        *_within("", "ScriptObject SymInt SymFloat SymBool"),
        *_within("_C", "ScriptObject"),
        *_within("_dynamo", "explain export"),
        *_within("_inductor.config", "patch"),
        *_within("package", "PackageExporter PackageImporter"),
        *_within("export", "export save load Dim ExportedProgram"),
        *_within("jit", "save load ScriptFunction RecursiveScriptModule"),
        *_within("onnx", "export register_custom_op_symbolic OperatorExportTypes TrainingMode"),
        *_within("utils.cpp_extension", "load load_inline BuildExtension CppExtension CUDAExtension"),
    ],
    "quantisation": [
        *_within("", "quantize_per_tensor quantize_per_channel"),
        *_within("quantization", "QuantStub DeQuantStub QConfig quantize_dynamic prepare convert fuse_modules"),
        *_within("ao.quantization", "QuantStub DeQuantStub QConfig quantize_dynamic prepare convert fuse_modules"),
    ],
    "nested tensors": _within("nested", "nested_tensor as_nested_tensor to_padded_tensor"),
    "downloads": [
        *_within("hub", "load load_state_dict_from_url download_url_to_file"),
        *_within("utils.model_zoo", "load_url"),
    ],
}


@contextmanager
def _unobserved() -> Iterator[None]:
    yield


# What each of these functions returns, whatever it is given.
ANSWERS: dict[str, object] = {
    **dict.fromkeys(_within("distributed", "is_available is_initialized is_torchelastic_launched"), False),
    **dict.fromkeys(_within("distributed", "is_gloo_available is_mpi_available is_nccl_available"), False),
    **dict.fromkeys(_within("", "distributed.rpc.is_available onnx.is_in_onnx_export"), False),
    **dict.fromkeys(_within("", "accelerator.is_available mps.is_available mtia.is_available xpu.is_available"), False),
    **dict.fromkeys(_within("backends", "mkl.is_available mkldnn.is_available openmp.is_available"), False),
    **dict.fromkeys(_within("", "accelerator.device_count mps.device_count xpu.device_count"), 0),
    **dict.fromkeys(_within("", "accelerator.current_accelerator"), None),
    # There is no generator to seed, cache to empty, or profiler or compiler to tell.
    **dict.fromkeys(_within("", "mps.manual_seed xpu.manual_seed xpu.manual_seed_all"), None),
    **dict.fromkeys(_within("", "mps.empty_cache xpu.empty_cache"), None),
    **dict.fromkeys(_within("", "cuda.ipc_collect _dynamo.mark_dynamic _dynamo.mark_static"), None),
    **dict.fromkeys(_within("_C", "_jit_set_profiling_executor _jit_set_profiling_mode"), False),
    **dict.fromkeys(_within("cuda.nvtx", "mark range_push range_pop"), None),
    **dict.fromkeys(_within("", "profiler.record_function autograd.profiler.record_function"), _unobserved),
    **dict.fromkeys(_within("cuda.nvtx", "range"), _unobserved),
}
