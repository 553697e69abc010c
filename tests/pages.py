"""Running the Python blocks of the README and the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def script_of(page):
    """The page with all but its Python blocks blanked, so that a traceback has the page's line numbers."""
    parts = re.split(r"(?<=^```python\n)(.*?)(?=^```)", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    return "".join(part if position % 2 else "\n" * part.count("\n") for position, part in enumerate(parts))


def pages(*, needing_torch):
    scripts = {page: script_of(page) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
    return [
        str(page.relative_to(ROOT))
        for page, script in scripts.items()
        if script.strip() and needing_torch == bool(re.search(r"assert_parity|from_torch|to_torch", script))
    ]


def run_page(page, directory, *launcher):
    (directory / "page.py").write_text(script_of(ROOT / page))
    environment = os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    command = [sys.executable, *launcher, "page.py"]
    finished = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
