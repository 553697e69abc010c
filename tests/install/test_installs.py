"""atenshim as users install it: in new environments, away from the checkout. pip needs an index of packages."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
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
        ignored = (ROOT / ".gitignore").read_text().replace("/", "").split()
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", "PKG-INFO", *ignored))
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
def dist(place):
    """The directory of the sdist, and of the wheel that was built from it."""
    run(sys.executable, "-m", "build", "--outdir", "dist", "source", cwd=place)
    return place / "dist"


@pytest.fixture(scope="module")
def from_wheel(place, dist):
    return install(place, "from-wheel", *dist.glob("*.whl"))


@pytest.fixture(scope="module")
def from_git(place):
    return install(place, "from-git", f"git+{(place / 'source').as_uri()}")


@pytest.fixture(scope="module")
def answers(place, from_wheel):
    *digests, tuned = run(from_wheel / "python", "-c", LARGE_WORK, cwd=place, NUMBA_CACHE_DIR="cache").stdout.split()
    assert tuned == "True"
    return digests


def tracked(place, *paths):
    return set(run("git", "ls-files", *paths, cwd=place / "source").stdout.splitlines())


def test_the_sdist_holds_all_that_the_readmes_commands_need(place, dist):
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        held = {name.partition("/")[2] for name in sdist.getnames()}
    folders = "atenshim", "benchmarks", "docs", "examples", "tests", "tools"
    assert not tracked(place, *folders, "tox.ini", "README.md", "CHANGELOG.md", ".gitignore") - held


def test_the_wheel_holds_the_whole_package_and_nothing_else(place, dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        held = {name for name in wheel.namelist() if not name.startswith("atenshim-")}
    assert held == tracked(place, "atenshim")


def test_the_version_is_the_changelogs_latest(place, dist, from_wheel):
    version = run(from_wheel / "atenshim", "--version", cwd=place).stdout.split()[-1]
    assert (dist / f"atenshim-{version}.tar.gz").exists()
    assert (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1].startswith(version)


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
