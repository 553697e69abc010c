"""atenshim as users install it: in new environments, away from the checkout. pip needs an index of packages."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOBODY = 65534
# It prints a digest of each large kernel's result, and whether Numba computed them.
LARGE_WORK = """
import large_work, sys
print(*large_work.every_kernel(), "atenshim._kernels.loops.products" in sys.modules)
"""


def run(*command, cwd, user=None, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA", "XDG"))}
    done = subprocess.run(command, cwd=cwd, env=environment | variables, user=user, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def place():
    """A directory that any user may read, with the programs to run and a repository of the working tree."""
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        place.chmod(0o755)
        source = place / "source"
        shutil.copytree(ROOT / "atenshim", source / "atenshim", ignore=shutil.ignore_patterns("__pycache__"))
        for file in ("pyproject.toml", "README.md", ".gitignore"):
            shutil.copy(ROOT / file, source)
        for file in ("examples/gcn.py", "tests/compat/large_work.py"):
            shutil.copy(ROOT / file, place)
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *step, cwd=source)
        yield place


def install(place, name, requirement):
    """The new environment's directory of programs."""
    run(sys.executable, "-m", "venv", name, cwd=place)
    run(place / name / "bin/python", "-m", "pip", "install", "--no-compile", requirement, cwd=place)
    return place / name / "bin"


@pytest.fixture(scope="module")
def from_wheel(place):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", "./source", cwd=place)
    return install(place, "from-wheel", *place.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def from_git(place):
    return install(place, "from-git", f"git+{(place / 'source').as_uri()}")


@pytest.fixture(scope="module")
def answers(place, from_wheel):
    *digests, tuned = run(from_wheel / "python", "-c", LARGE_WORK, cwd=place, NUMBA_CACHE_DIR="cache").stdout.split()
    assert tuned == "True"
    return digests


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_a_torch_program_trains(request, place, origin):
    programs = request.getfixturevalue(origin)
    assert float(run(programs / "atenshim", "run", "gcn.py", cwd=place).stdout.split()[-1]) > 0.7
    (place / "version.py").write_text("import importlib.metadata as m; print(m.version('torch'))")
    assert run(programs / "atenshim", "run", "version.py", cwd=place).stdout == "2.13.0\n"
    unshadowed = "import atenshim, importlib.util as u; assert u.find_spec('torch') is None"
    run(programs / "python", "-c", unshadowed, cwd=place)


def test_nothing_need_be_writable(place, from_wheel, answers):
    user, python = NOBODY if os.geteuid() == 0 else None, from_wheel / "python"  # permissions do not bind root
    if user and not all(parent.stat().st_mode & 0o001 for parent in python.resolve().parents):
        pytest.skip("only root can reach this interpreter")
    run("chmod", "-R", "a+rX,a-w", from_wheel.parent, cwd=place)
    try:
        done = run(python, "-c", LARGE_WORK, cwd=place, user=user, HOME=str(from_wheel))
    finally:
        run("chmod", "-R", "u+w", from_wheel.parent, cwd=place)
    assert (done.stdout.split(), done.stderr) == ([*answers, "True"], "")
    assert not list(from_wheel.parent.rglob("*.nbi"))


def test_a_broken_or_absent_numba_changes_no_answer(place, from_git, answers):
    python = from_git / "python"
    assert run(python, "-c", LARGE_WORK, cwd=place, NUMBA_DISABLE_JIT="1").stdout.split() == [*answers, "False"]
    for package, warns in (("llvmlite", True), ("numba", False)):
        run(python, "-m", "pip", "uninstall", "--yes", package, cwd=place)
        done = run(python, "-c", LARGE_WORK, cwd=place)
        assert done.stdout.split() == [*answers, "False"]
        assert ("Numba fails to import" in done.stderr) == warns
