"""`atenshim check`."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

from atenshim._cli.main import main
from tests.compat.processes import finish, start_python


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(files, *paths):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        status = main(["check", "--json", *(paths or ".")])
        return status, json.loads(capsys.readouterr().out)

    return run


def listed(report, status):
    return [(entry["line"], entry["name"]) for entry in report[status]]


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "torch.absent1"}, *cells]})


def test_aliases_are_followed(check):
    source = """\
        def early():
            return th.absent1
        try:
            import torch as th, torch.nn.functional as F
        except ImportError:
            th = None
        from torch import nn as layers, absent2
        import importlib, torch.absent
        sp = th.sparse
        sp.mm, sp.nothing, layers.AbsentA, F.relu
        getattr(F, "absent3"), getattr(th, "absent3", None), hasattr(th, "compile")
        importlib.import_module("torch.unknown").Graph
        th.ops.aten.add.Tensor, th.ops.aten.add.Nope
        def shadowed(F, *sp):
            return F.absent2, sp.nothing, [layers.x for layers in F], layers.AbsentB
        class Model:
            F = 3
            def forward(self):
                return F.absent4  # torch.in_a_comment
        raise SystemExit("torch.in_a_string")
        """
    status, report = check({"a.py": source})
    assert status == 1
    assert listed(report, "missing") == [
        (2, "torch.absent1"),
        (7, "torch.absent2"),
        (8, "torch.absent"),
        (10, "torch.nn.AbsentA"),
        (10, "torch.sparse.nothing"),
        (11, "torch.nn.functional.absent3"),
        (12, "torch.unknown.Graph"),
        (13, "torch.ops.aten.add.Nope"),
        (15, "torch.nn.AbsentB"),
        (19, "torch.nn.functional.absent4"),
    ]
    assert {"torch.sparse.mm", "torch.nn.functional.relu", "torch.ops.aten.add.Tensor"} <= set(report["provided"])


def test_an_import_only_name_is_not_provided_and_is_missing_where_it_is_called(check):
    source = """\
        import torch, torch.distributed as dist
        def unwrap(model):
            return model.module if isinstance(model, torch.nn.DataParallel) and dist.is_available() else model
        """
    status, report = check({"a.py": source})
    assert (status, report["provided"]) == (0, [])
    assert [line for line, _ in listed(report, "import-only")] == [1, 3, 3]
    status, report = check({"a.py": source + "dist.init_process_group()"})
    assert (status, listed(report, "missing")) == (1, [(4, "torch.distributed.init_process_group")])


@pytest.mark.parametrize(
    ("source", "stops"),
    [
        ("import torch.nn.Linear", True),
        ("from torch.cuda.sparse import FloatTensor", True),
        ("from torch.absent import *", True),
        ("class A(torch.Absent): ...", True),
        ("@torch.onnx.export\ndef f(): ...", True),
        ("def f(x: torch.Absent): ...", True),
        ("def f(x=torch.absent): ...", True),
        ("from __future__ import annotations\ndef f(x: torch.Absent): ...", False),
        ("def f(): torch.absent", False),
        ("try: import torch.absent\nexcept ImportError: ...", False),
        ("if __name__ == '__main__': torch.absent", False),
    ],
)
def test_what_would_stop_an_import_is_marked(check, source, stops):
    _, report = check({"a.py": source})
    assert ["stops the import" in entry["note"] for entry in report["missing"]] == [stops]


def test_methods_and_what_cannot_be_resolved(check):
    source = """\
        import numpy as np, torch, torch_other, torch_mine, torch_scatter
        from torch.nn import *
        def f(x: torch.Tensor, y, name):
            z = (torch.ones(2) + 1).abs()[0]
            x.q_scale(), z.int_repr(), z.coalesce()
            y.q_scale(), y.dequantize(), y.not_a_tensor_name(), np.q_scale
            getattr(torch.linalg, name), torch.ops.mine.op, torch.version.cuda.split, y.index(1)
        """
    _, report = check({"a.py": source, "torch_mine/__init__.py": "def dequantize(): ..."})
    assert listed(report, "missing") == [(5, "Tensor.int_repr"), (5, "Tensor.q_scale")]
    assert listed(report, "unresolved") == [
        (1, "torch_other"),
        (2, "torch.nn.*"),
        (6, ".q_scale"),
        (7, "torch.linalg.?"),
        (7, "torch.ops.mine.op"),
    ]
    assert {"Tensor.coalesce", "torch_scatter"} <= set(report["provided"])


def test_notebooks(check):
    cells = [
        "%matplotlib inline\n!pip install \\\n  it's (\nimport torch as t\nfiles = !ls\nt.zeros?",
        "%%bash\ntorch.not_python $x",
        "%%time\nif True:\n    !echo\nx = (5\n% t.absent1)\n%timeit -n 3 t.absent2()\nawait x",
        "def broken(:",
        "  t.absent3",
    ]
    status, report = check({"a.ipynb": notebook(*cells)})
    assert [(entry["cell"], entry["line"], entry["name"]) for entry in report["missing"]] == [
        (4, 5, "torch.absent1"),
        (4, 6, "torch.absent2"),
        (6, 1, "torch.absent3"),
    ]
    assert (status, [(error["cell"], error["line"]) for error in report["errors"]]) == (2, [(5, 1)])


CODE = {"cell_type": "code", "source": "torch.absent"}


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (notebook("#@title Train\n%%capture\n%%time\ntorch.absent"), [4]),
        (notebook("%%writefile model.py\ntorch.absent", "%%writefile notes.txt\ntorch.absent ?!"), [2]),
        (notebook("rm -r my data\r\nself.found = !ls\r\ntorch.absent\r\n"), [3]),
        (notebook(">>> if x:\n...     torch.absent"), [2]),
        (notebook("torch.absent").encode("utf-16"), [1]),
        (notebook("torch.absent").encode("utf-8-sig"), [1]),
        (json.dumps({"cells": [CODE, {"cell_type": "code", "source": None}]}), [1]),
        (json.dumps({"worksheets": [{"cells": [{"cell_type": "code", "input": ["torch.absent"]}]}]}), [1]),
        (json.dumps({"metadata": {"kernelspec": {"language": "R"}}, "cells": [CODE]}), []),
        ("", []),
    ],
)
def test_notebooks_as_people_have_them(check, content, lines):
    _, report = check({"a.ipynb": content})
    assert ([entry["line"] for entry in report["missing"]], report["errors"]) == (lines, [])


@pytest.mark.parametrize("name", ["torch.absent.py", "torch.absent/a.py", "my model (1).PY", "a.pyw", "a.ipy", "train"])
def test_a_files_name_hides_nothing(check, name):
    status, report = check({name: "#!/usr/bin/env python3\ntorch.absent", "LICENSE": "torch.text"})
    assert (status, listed(report, "missing")) == (1, [(2, "torch.absent")])


def test_a_name_that_the_console_cannot_show_is_escaped(tmp_path):
    (tmp_path / "模型.py").write_text("torch.absent")
    status, output, _ = finish(start_python("-m", "atenshim", "check", ".", cwd=tmp_path, PYTHONIOENCODING="ascii"))
    assert status == 1 and output.startswith(r"\u6a21\u578b.py:1: missing")


def test_cpp(check):
    source = """\
        #include <torch/extension.h>
        #ifdef TORCH_SOMETHING
        namespace F = torch::nn::functional;
        using namespace at;
        /* at::in_a_comment
        */ at::Tensor f(const at::Tensor& x, c10::optional<int> n) {  // at::in_a_comment
          TORCH_CHECK(x.is_sparse() && !x . layout (), "at::in_a_string", '"', 1'000);
          TORCH_MINE(x.device().is_cpu(), x.options().dtype(), opts.layout(), opts.dtype(at::kFloat));
          AT_NOTHING(F::absent2(x), F::relu(x), ::at::absent1(x), mine::at::thing, n.has_value());
          return at::cumsum_out(x.q_scale(), x.mutable_data_ptr<float>(), x.data_ptr<float>(), y->int_repr());
        }
        """
    _, report = check({"a.cpp": source, "a.h": "#define TORCH_MINE(...)", "a.cu": "at::cuda::stream()"})
    assert listed(report, "missing") == [
        (9, "AT_NOTHING"),
        (9, "at::absent1"),
        (9, "torch::nn::functional::absent2"),
        (10, "Tensor.q_scale"),
    ]
    assert listed(report, "respelled") == [
        (6, "c10::optional"),
        (7, "Tensor::is_sparse()"),
        (7, "Tensor::layout()"),
        (8, "Tensor::device()"),
        (9, ".has_value"),
        (10, "Tensor::mutable_data_ptr()"),
    ]
    assert listed(report, "unresolved") == [(4, "at::*"), (10, ".int_repr")]


def test_cpp_that_cannot_be_copied_as_it_stands(check):
    source = """\
        at::Tensor f(AutogradContext* ctx, at::Tensor t, at::Tensor u, at::Tensor twice) {
          auto sizes = t.sizes().vec();
          auto saved = ctx->get_saved_variables(); auto dim = ctx->saved_data["dim"].toInt();
          float low = std::numeric_limits<scalar_t>::lowest();
          t.add(u, 2); t.div(u, "floor"); t.cumsum(0, at::kLong); t.clone(format);
          t.narrow(0, std::min<int64_t>(1, 2), g(1, 2)); t.to(at::kLong); t.new_zeros({1, 2}, t.options());
          t.sum(at::kDouble);
          t.new_empty({2}, at::kLong);
          t.var({0}, 1, false, true);
          t.unsafeGetTensorImpl();
          { std::vector<int> twice; twice.push_back(1); }
        }
        """
    _, report = check({"a.cpp": source})
    assert sorted(listed(report, "respelled")) == [
        (2, ".vec"),
        (3, ".get_saved_variables"),
        (3, ".saved_data"),
        (3, ".toInt"),
        (4, "std::numeric_limits"),
        *((5, f"Tensor::{name}(...)") for name in ("add", "clone", "cumsum", "div")),
        (7, "Tensor::sum(...)"),
        (8, "Tensor::new_empty(...)"),
        (9, "Tensor::var(...)"),
    ]
    assert listed(report, "missing") == [(10, "Tensor.unsafeGetTensorImpl")]


@pytest.mark.parametrize(
    ("name", "text"), [("a.py", "# café\nimport torch\ntorch.absent1\n"), ("a.CPP", "// café\n\nat::absent1(x);\n")]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(check, name, text, encoding, newline):
    status, report = check({name: text.replace("\n", newline).encode(encoding)})
    assert (status, [entry["line"] for entry in report["missing"]]) == (1, [3])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.py", "print 'old'", "not valid Python"),
        ("a.py", "import torch".encode("utf-16"), "UTF-16"),
        ("a.cpp", "at::absent1".encode("utf-16"), "UTF-16"),
        ("a.ipynb", "<html>", "not valid JSON"),
        ("a.ipynb", '{"cells": 3}', "no list of cells"),
        ("notes.txt", "", "holds no Python"),
    ],
)
def test_an_unreadable_source_is_never_a_pass(check, name, content, message):
    status, report = check({name: content})
    assert status == 2
    assert message in report["errors"][0]["message"]


def test_what_is_read(check):
    bad = "import torch.unknown"
    files = {"a.py": "import torch.sparse", ".hidden/b.py": bad, "env/pyvenv.cfg": "", "env/c.py": bad, "tool": bad}
    assert check(files)[0] == 0
    assert check({}, "tool")[0] == 1
    assert check({}, "absent.py")[0] == 2


def test_the_text_report(tmp_path, capsys):
    (path := tmp_path / "a.py").write_text("import torch\ntorch.zeros(torch.zeros, torch.ones)\ntorch.onnx.export()\n")
    assert main(["check", str(path)]) == 1
    assert capsys.readouterr().out.splitlines() == [
        f"{path}:3: missing torch.onnx.export (stops the import; the project leaves out compilation and export)",
        "1 file: 2 of 3 names covered (66%), 1 missing",
    ]


def test_the_example_extension_has_nothing_missing(check):
    folder = Path(__file__).parents[2] / "examples" / "extension"
    status, report = check({}, str(folder / "graphops.cpp"), str(folder / "graphops.py"))
    assert (status, report["missing"], report["summary"]["coverage"]) == (0, [], 1)
