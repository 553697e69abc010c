"""Tables of ratios, worst first, and the chart."""

from statistics import geometric_mean
from typing import NamedTuple


class Row(NamedTuple):
    call: str
    input: str
    atenshim: float
    torch: float | None = None
    scipy: float | None = None
    unit: str = "ms"
    peak_bytes: int = 0

    @property
    def ratio(self):
        return min(filter(None, (self.torch, self.scipy))) / self.atenshim

    def cells(self):
        scale = {"ms": 1e3, "us": 1e6, "MB": 2**-20}[self.unit]
        figures = ("" if figure is None else f"{float(f'{figure * scale:.3g}'):g}" for figure in self[2:5])
        return self.call, self.input, *figures, f"{self.ratio:.2f}"


def table(name, rows, mean_target=None, row_target=None):
    """Markdown."""
    ratios, unit = [row.ratio for row in rows], rows[0].unit
    summary = f"Geometric mean {geometric_mean(ratios):.2f}x" + (f" (target {mean_target}x)" if mean_target else "")
    summary += f", worst {min(ratios):.2f}x."
    if row_target:
        summary += f" {sum(ratio < row_target for ratio in ratios)} of {len(rows)} rows are under {row_target}x."
    header = [("Call", "Input", f"atenshim, {unit}", "torch", "SciPy", "Ratio"), ("---", "---", *["---:"] * 4)]
    lines = [*header, *(row.cells() for row in sorted(rows, key=lambda row: row.ratio))]
    return f"### {name}\n\n{summary}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def scaling(rows, small, large):
    """How time and memory grow from one input to one with ten times the entries."""
    lines = [
        "### Ten times the entries\n\nTargets: at most 15x the time and 11x the memory.\n",
        "| Call | Time | Memory |\n| --- | ---: | ---: |",
    ]
    for before, after in zip(*([row for row in rows if row.input == name] for name in (small, large)), strict=True):
        lines.append(
            f"| {after.call} | {after.atenshim / before.atenshim:.1f}x | {after.peak_bytes / before.peak_bytes:.1f}x |"
        )
    return "\n".join(lines) + "\n"


def chart(tables, path):
    """A dot per row, a line per table."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.36 * len(tables) + 0.9), layout="constrained")
    axes = figure.subplots()
    for place, rows in enumerate(tables.values()):
        ratios = [row.ratio for row in rows]
        colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
        axes.scatter(ratios, [place] * len(rows), s=22, c=colours, alpha=0.5, linewidths=0)
        axes.scatter(geometric_mean(ratios), place, s=220, c="black", marker="|")
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(xscale="log", xlabel="Ratio to the better of torch and SciPy (higher is better; bar: geometric mean)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xticks(
        [tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if axes.get_xlim()[0] < tick < axes.get_xlim()[1]]
    )
    axes.set_yticks(range(len(tables)), tables)
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)
