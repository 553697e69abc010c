"""Running a snippet in a Python of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]


def start_python(*args, cwd=None, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in variables.items()}
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, *args], cwd=cwd, env=environment, stdout=pipe, stderr=pipe, text=True)


def finish(process):
    """The status, the output and the errors."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    return process.returncode, output.strip(), errors


def printed(process):
    status, output, errors = finish(process)
    assert status == 0, errors
    return output


def printed_by(code, **variables):
    return printed(start_python("-c", dedent(code), **variables))
