"""Generated parts of the docs' pages."""

import re
import textwrap
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def code(names):
    return " ".join(f"`{name.rstrip('†')}`{'†' * name.endswith('†')}" for name in names)


def name_lists(lists):
    """A bullet for each heading that has names, wrapped as the rest of a page is."""
    bullets = (f"- **{heading}:** {code(names)}" for heading, names in lists.items() if names)
    return "\n".join(textwrap.fill(bullet, 120, subsequent_indent="  ", break_on_hyphens=False) for bullet in bullets)


def filled(page, sections):
    """The page's text, with each section put between its `<!-- name -->` and the next `<!-- end -->`."""
    marked = re.compile(rf"<!-- ({'|'.join(sections)}) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda match: f"<!-- {match[1]} -->\n{sections[match[1]]}\n<!-- end -->", page.read_text())
