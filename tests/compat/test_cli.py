"""`atenshim run`, and what `import torch` gives under it."""

import os
import subprocess
import sys
import zipapp
from textwrap import dedent
from types import ModuleType

import pytest

import atenshim
from tests.compat.processes import ROOT, finish, printed_by, start_python


@pytest.fixture
def run(tmp_path):
    def run(*args, script=""):
        (tmp_path / "script.py").write_text(dedent(script))
        return finish(start_python("-m", "atenshim", "run", *args, cwd=tmp_path))

    return run


@pytest.mark.parametrize("program", [["script.py"], ["-m", "script"], ["-Bmscript"], ["--", "script.py"]])
def test_a_program_gets_its_own_arguments_and_gives_its_status(run, program):
    script = """
        import os, sys, torch
        print(__name__, torch.__name__, os.path.basename(sys.argv[0]), *sys.argv[1:])
        sys.exit(3)
    """
    arguments = ["-m", "--cuda-as-cpu", "--help", "--", "a b"]
    assert run(*program, *arguments, script=script) == (3, " ".join(["__main__ atenshim script.py", *arguments]), "")


@pytest.mark.parametrize("program", [["-c", "CODE"], ["-"], ["app"], ["app.pyz"], ["-uOW", "error", "-Xutf8", "app"]])
def test_a_program_starts_as_it_does_under_python(tmp_path, program):
    code = """if True:
        import sys, atenshim
        print(__name__, globals().get("__file__"), sys.argv, sys.path[0], sys.flags, sys.warnoptions)
        print(sys.stdout.write_through, sys.modules.get("torch") is atenshim)
    """
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text(code)
    zipapp.create_archive(tmp_path / "app")
    words = [*(code if word == "CODE" else word for word in program), "-u", "last"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}, "input": code, "text": True}
    ours, pythons = (
        subprocess.check_output([sys.executable, *launcher, *words], **options)
        for launcher in (["-m", "atenshim", "run"], [])
    )
    assert ours.removesuffix("True\n") == pythons.removesuffix("False\n")


def test_one_line_turns_the_redirect_on_in_a_kernel(tmp_path):
    kernels = pytest.importorskip("jupyter_client.manager")
    manager = kernels.KernelManager(transport="ipc", connection_file=str(tmp_path / "kernel.json"))
    manager.start_kernel(env=os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path)}, cwd=tmp_path)
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)
        line = "import atenshim; atenshim.redirect()"
        child = "!{sys.executable} -c 'import torch; print(torch.__name__)'"
        for cell in (line, "import sys, torch.nn as nn", line, "nn.Identity", child):
            reply = client.execute_interactive(cell, output_hook=lambda said: shown.append(said["content"]), timeout=60)
            assert reply["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "atenshim.nn.modules.linear.Identity" in str(shown)
    assert "".join(content.get("text", "") for content in shown).strip() == "atenshim"


def test_the_redirect_is_refused_once_real_torch_is_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", ModuleType("torch"))
    with pytest.raises(RuntimeError, match="Restart the kernel"):
        atenshim.redirect()


def test_a_script_imports_its_neighbours_and_pickles_its_own_classes_at_exit(run, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/neighbour.py").write_text("from torch import ones")
    script = """
        import atexit, os, pickle, neighbour
        class Own: ...
        print(neighbour.ones(2), os.path.isabs(__file__))
        atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Own()))).__name__))
    """
    (tmp_path / "project/main.py").write_text(dedent(script))
    assert run("project/main.py") == (0, "tensor([1., 1.]) True\nOwn", "")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "name a script"),
        (["absent.py"], "absent.py"),
        (["-m", "absent"], "absent"),
        (["-m", "json.no"], "json.no"),
        (["pytest"], "atenshim run -m pytest"),
        (["python3", "a.py"], "Leave out"),
        (["."], "no __main__.py"),
        (["-c"], "code with -c"),
    ],
)
def test_a_missing_program_is_named(run, args, message):
    status, _, errors = run(*args)
    assert status and message in errors and "Traceback" not in errors


def test_cuda_is_an_error_that_names_the_option_unless_that_is_given(run):
    script = "import torch; print(torch.ones(1, device='cuda:0').cuda().to('cuda').device)"
    assert run("--cuda-as-cpu", "script.py", script=script) == (0, "cpu", "")
    status, _, errors = run("script.py", script=script)
    assert status == 1 and "--cuda-as-cpu" in errors.splitlines()[-1]


def test_children_are_redirected_too(run):
    script = """
        import multiprocessing, subprocess, sys, torch

        def double(tensor):
            return torch.__name__, (tensor * 2).cuda()

        if __name__ == "__main__":
            subprocess.run([sys.executable, "-c", "import torch.nn as nn; print(nn.__name__)"], cwd="/", check=True)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                name, result = pool.apply(double, [torch.eye(2).to_sparse()])
            print(name, result.values())
    """
    assert run("--cuda-as-cpu", "script.py", script=script) == (0, "atenshim.nn\natenshim tensor([2., 2.])", "")


def test_torch_is_atenshim_under_every_name(run):
    script = """
        import importlib.metadata, importlib.util, sys
        from torch.nn.modules.module import Module
        import scipy.stats, torch, torch.nn.functional as F, atenshim.nn
        from pytest import raises

        assert Module is atenshim.nn.Module and F is atenshim.nn.functional
        assert sys.modules["torch.nn.modules.module"] is sys.modules["atenshim.nn.modules.module"]
        assert importlib.util.find_spec("torch") and importlib.util.find_spec("torch.optim")
        assert importlib.metadata.version("torch") == torch.__version__ == "2.13.0"
        assert "2.9" < torch.__version__ < "10" and torch.__version__ >= (1, 13) and torch.__version__ != "2.1"
        assert scipy.stats.norm.cdf(0) == 0.5

        assert not hasattr(torch, "nonsense")
        import torch.distributed.rpc
        assert torch.distributed.rpc is sys.modules["atenshim.distributed.rpc"]
        with raises(ModuleNotFoundError, match="torch.distributed.elastic.*leaves out distributed"):
            import torch.distributed.elastic
        with raises(ModuleNotFoundError, match="does not provide torch.nn.nonsense"):
            import torch.nn.nonsense
        with raises(ImportError, match="Nonsense"):
            from torch.nn import Nonsense
    """
    assert run("script.py", script=script) == (0, "", "")


def test_importing_atenshim_imports_nothing_heavy_and_redirects_nothing():
    code = "import sys, atenshim; print(sorted({'scipy', 'numba', 'ml_dtypes', 'dask', 'torch'} & {*sys.modules}))"
    assert printed_by(code) == "[]"
