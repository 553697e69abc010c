"""Write the tables of docs/dtypes-and-layouts.md from `atenshim.c10`: `python -m tools.mapping`."""

from atenshim.c10 import Layout, ScalarType
from tools.markdown import DOCS, code, filled, table

PAGE = DOCS / "dtypes-and-layouts.md"


def dtype_row(dtype):
    names = code([dtype.row.python_name, *dtype.row.aliases])
    return f"`{dtype.name}`", dtype.value, names, f"`{dtype.numpy}`", "yes" if dtype.row.in_scipy else "no"


def layout_row(layout):
    container = f"`{layout.row.container}`" if layout.row.container else "No storage"
    return (
        f"`{layout.name}`",
        layout.value,
        f"`{layout.row.python_name}`",
        container + ", transposed" * layout.row.transposed,
    )


def text():
    dtypes = list(ScalarType)[: ScalarType.Undefined.value]
    stored = [dtype for dtype in dtypes if dtype.row.numpy]
    layouts = list(Layout)[: Layout.NumOptions.value]
    sections = {
        "dtypes": table(["`ScalarType`", "Value", "`torch.`", "NumPy", "SciPy holds it"], map(dtype_row, stored)),
        "unstored": code(dtype.name for dtype in dtypes if dtype not in stored),
        "layouts": table(["`Layout`", "Value", "`torch.`", "NumPy or SciPy class"], map(layout_row, layouts)),
    }
    return filled(PAGE, sections)


if __name__ == "__main__":
    PAGE.write_text(text())
