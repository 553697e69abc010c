"""Published torch libraries, unmodified, under the redirect. `tox -e downstream` installs them without torch."""

import json
import re
import subprocess
import sys
from importlib.metadata import distribution
from importlib.util import find_spec

import numpy as np

GRAD_UTILS_TESTS = ("sparse_matmul", "sparse_triangular_solve", "utils", "sparse_lstsq", "linear_cg", "bicgstab")
# It asserts that linalg.solve_triangular refuses CSR, which atenshim solves.
ASSERTS_A_GAP_IN_TORCH = "test_torch_linalg_solve_triangular_rejects_sparse_csr"

PAGE_RANK = """
import json, sys, torch, torch_ppr
edges = torch.tensor(json.loads(sys.argv[1]))
options = {"edge_index": edges, "epsilon": 1e-7}
ranks = torch_ppr.page_rank(**options), torch_ppr.personalized_page_rank(indices=[0, 3], **options)
print(json.dumps([rank.tolist() for rank in ranks]))
"""


def run(*arguments, cwd):
    assert find_spec("torch") is None
    done = subprocess.run(
        [sys.executable, "-m", "atenshim", "run", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def test_torchsparsegradutils_passes_its_own_tests():
    tests = distribution("torchsparsegradutils").locate_file("torchsparsegradutils/tests")
    options = ("-q", "-c", "/dev/null", "-p", "no:cacheprovider", "-k", f"not {ASSERTS_A_GAP_IN_TORCH}")
    report = run("-m", "pytest", *options, *(f"test_{name}.py" for name in GRAD_UTILS_TESTS), cwd=tests)
    assert re.search(r"\b523 passed", report)


def test_torch_ppr_gives_the_page_rank(tmp_path):
    nodes, alpha = 30, 0.05
    ring = [(node, (node + 1) % nodes) for node in range(nodes)]
    edges = np.array([*ring, *((node, (node * 7 + 3) % nodes) for node in range(0, nodes, 3))]).T
    (tmp_path / "rank.py").write_text(PAGE_RANK)
    ranks, personalized = json.loads(run("rank.py", json.dumps(edges.tolist()), cwd=tmp_path))

    adjacency = np.zeros((nodes, nodes))
    np.add.at(adjacency, tuple(edges), 1)
    adjacency += adjacency.T
    exact = alpha * np.linalg.inv(np.eye(nodes) - (1 - alpha) * adjacency / adjacency.sum(0))
    np.testing.assert_allclose(ranks, exact.mean(1), atol=1e-5)
    np.testing.assert_allclose(personalized, exact[:, [0, 3]].T, atol=1e-5)


def test_safetensors_saves_and_loads(tmp_path):
    script = """if True:
        import torch
        from safetensors.torch import load_file, save_file
        saved = {"a": torch.randn(2, 3), "b": torch.arange(3), "c": torch.ones(1).bfloat16(), "d": torch.ones(0, 2)}
        save_file(saved, "weights.safetensors")
        load_file("weights.safetensors")["a"].zero_()
        torch.testing.assert_close(load_file("weights.safetensors"), saved, rtol=0, atol=0)
        print("equal")
    """
    (tmp_path / "round_trip.py").write_text(script)
    assert run("round_trip.py", cwd=tmp_path) == "equal\n"
