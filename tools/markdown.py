"""Generated parts of the docs' pages."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def code(names):
    return " ".join(f"`{name}`" for name in names)


def filled(page, sections):
    """The page's text, with each section put between its `<!-- name -->` and the next `<!-- end -->`."""
    marked = re.compile(rf"<!-- ({'|'.join(sections)}) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda match: f"<!-- {match[1]} -->\n{sections[match[1]]}\n<!-- end -->", page.read_text())
