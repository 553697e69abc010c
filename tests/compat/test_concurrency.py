"""Threads, forks, Ctrl-C, the kernel cache and the number of threads."""

import multiprocessing
import os
import threading

import pytest
import threadpoolctl

import atenshim as torch
from atenshim._kernels import pool
from tests.compat import large_work
from tests.compat.processes import printed, printed_by, start_python
from tests.compat.racing import race
from tests.compat.sparse_specs import LAYOUTS


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    monkeypatch.setattr(pool._pool, "threads", 3)


def uses_of(shared, x):
    """Each fills some cache of the pattern on first use."""
    return [
        lambda: shared @ x,
        lambda: shared.t() @ x,
        lambda: torch.sparse.mm(shared, x),
        lambda: shared.to_sparse_csc() @ x,
        lambda: (shared + shared.t()) @ x,
        lambda: (shared * shared) @ x,
        lambda: shared.index_select(0, torch.arange(5)) @ x,
        lambda: shared.sum(1, keepdim=True).to_dense() * x,
    ]


@pytest.mark.parametrize(("layout", "entries"), [*((layout, 500) for layout in LAYOUTS), (torch.sparse_coo, 600_000)])
def test_eight_threads_share_a_new_sparse_tensor_in_their_own_grad_modes(layout, entries):
    def make():
        coo = large_work.matrix(dtype=torch.float64, entries=entries)
        return coo.to_sparse(layout=layout, blocksize=(2, 2) if layout.is_blocked else None)

    alone, together = (large_work.operand(torch.float64).requires_grad_() for _ in range(2))
    expected = [use() for use in uses_of(make(), alone)]
    sum(result.sum() for result in expected).backward()
    uses, start = uses_of(make(), together), threading.Barrier(8)

    def work(thread):
        start.wait()
        with (torch.enable_grad, torch.no_grad, torch.enable_grad, torch.inference_mode)[thread % 4]():
            for position in range(thread // 2, thread // 2 + 8):
                result = uses[position % 8]()
                assert result.requires_grad == (thread % 2 == 0)
                assert torch.equal(result, expected[position % 8])
                if result.requires_grad:
                    result.sum().backward()

    race(work, threads=8)
    assert torch.equal(together.grad, 4 * alone.grad)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_a_child_repeats_the_large_product_of_its_parent(method):
    expected = large_work.product()
    with multiprocessing.get_context(method).Pool(1) as children:
        assert children.apply_async(large_work.product).get(timeout=300) == expected


def test_a_large_product_runs_at_exit():
    code = """
        import atexit
        from tests.compat.large_work import product, torch
        torch.set_num_threads(1)
        product()
        torch.set_num_threads(3)
        atexit.register(lambda: print(product()))
    """
    assert printed_by(code) == large_work.product()


def test_ctrl_c_stops_a_loop_of_large_products_and_leaves_the_library_usable():
    code = """
        import signal, threading
        from tests.compat.large_work import digest, matrix, operand, torch
        torch.set_num_threads(3)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, x = matrix().requires_grad_(), operand()
        digest(a @ x)
        for attempt in range(600):
            try:
                threading.Timer(0.002 + attempt % 60 / 20_000, signal.raise_signal, [signal.SIGINT]).start()
                while True:
                    a @ x
            except KeyboardInterrupt:
                assert torch.is_grad_enabled()
        print(digest(a @ x))
    """
    assert printed_by(code) == large_work.product()


@pytest.mark.parametrize("failing", ["caller", "worker"])
def test_no_range_is_still_running_when_an_error_comes_out(failing):
    both_started, failed, finished = threading.Barrier(2), threading.Event(), []

    def task(start, _stop):
        both_started.wait(60)
        if (threading.current_thread().name == "atenshim") == (failing == "worker"):
            failed.set()
            raise KeyboardInterrupt
        failed.wait(60)
        finished.append(start)

    with pytest.raises(KeyboardInterrupt):
        pool.run_ranges(task, [0, 1, 2])
    assert len(finished) == 1


def test_two_processes_fill_an_empty_kernel_cache_at_once(tmp_path):
    pytest.importorskip("numba")
    dtypes = (torch.float32, torch.float64)
    expected = [large_work.product(dtype) for dtype in dtypes]

    def start(*dtypes):
        code = f"from tests.compat.large_work import product, torch; print(*map(product, {list(dtypes)}))"
        return start_python("-c", code, NUMBA_CACHE_DIR=tmp_path)

    assert [printed(process) for process in [start(dtype) for dtype in dtypes]] == expected
    assert list(tmp_path.rglob("*.nbc"))
    assert printed(start(*dtypes)).split() == expected


def test_a_damaged_kernel_cache_heals_itself(tmp_path):
    pytest.importorskip("numba")
    (program := tmp_path / "program.py").write_text(
        "from atenshim._kernels.loops.compiler import loop\n"
        "double = loop(lambda x: x * 2)\n"
        "print(*map(double, (3, 0.25, 1j, True, __import__('numpy').int8(4))), sum(double.stats.cache_hits.values()))"
    )
    assert printed(start_python(program, NUMBA_CACHE_DIR=tmp_path)) == "6 0.5 2j 2 8 0"
    files = sorted(tmp_path.rglob("*.nb?"))
    whole = [file.read_bytes() for file in files]
    with_a_hole = whole[2][:2000] + bytes(500) + whole[2][2500:]
    for file, damaged in zip(files, [b"", bytes(len(whole[1])), with_a_hole, whole[3][:-9], whole[0]], strict=True):
        file.write_bytes(damaged)
    for hits in (0, 5):
        assert printed(start_python(program, NUMBA_CACHE_DIR=tmp_path)) == f"6 0.5 2j 2 8 {hits}"


@pytest.mark.parametrize("threads", [0, -1, 2**31, 2**70, 1.5])
def test_a_refused_number_of_threads_is_not_kept(threads):
    with pytest.raises(RuntimeError, match="positive integer"):
        torch.set_num_threads(threads)
    assert torch.get_num_threads() == 3


@pytest.mark.parametrize(("user_api", "inside"), [(None, 1), ("openmp", 1), ("blas", 3)])
def test_threadpoolctl_limits_the_pool_for_a_while(user_api, inside):
    with threadpoolctl.threadpool_limits(1, user_api):
        assert torch.get_num_threads() == inside
    assert torch.get_num_threads() == 3


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    results = []
    for threads in (1, 2, 5):
        monkeypatch.setattr(pool._pool, "threads", threads)
        results.append(large_work.every_kernel(whole=False))
    assert results[0] == results[1] == results[2]


COUNT_THREADS = """
import threading, threadpoolctl, scipy.linalg
torch.ones(1 << 20).sin()
workers = sum(thread.name == "atenshim" for thread in threading.enumerate())
blas = max((library["num_threads"] for library in threadpoolctl.threadpool_info()), default=1)
print(torch.get_num_threads(), workers + 1, blas)
"""


@pytest.mark.parametrize(
    ("setup", "omp_num_threads"),
    [
        ("import atenshim as torch", "1"),
        ("import atenshim as torch; torch.set_num_threads(1)", "4"),
        pytest.param(
            "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import atenshim as torch",
            "",
            marks=pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="the system has no CPU affinity"),
        ),
    ],
)
def test_a_limit_of_one_thread_reaches_the_pool_and_blas(setup, omp_num_threads):
    assert printed_by(setup + COUNT_THREADS, OMP_NUM_THREADS=omp_num_threads, OPENBLAS_NUM_THREADS="") == "1 1 1"


def test_omp_num_threads_sizes_the_pool():
    assert printed_by("import atenshim as torch" + COUNT_THREADS, OMP_NUM_THREADS="3,2").startswith("3 3")
