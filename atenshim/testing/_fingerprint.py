"""Digests that change when a call's inputs or code do, and not with the machine, the comments or the formatting."""

from __future__ import annotations

import ast
import functools
import hashlib
import json
import linecache
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from atenshim.testing._encoding import encode
from atenshim.testing._neutral import to_neutral

_Definition = ast.FunctionDef | ast.Lambda


@functools.lru_cache(maxsize=8)
def _definitions(source: str) -> list[_Definition]:
    with suppress(SyntaxError):
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, _Definition)]
    return []


def _definition_of(code: CodeType) -> _Definition | None:
    """The def, or the innermost lambda that holds all of the code's instructions: a line may have several."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]
    found = None
    for node in _definitions("".join(linecache.getlines(code.co_filename))):
        if isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if (code.co_name, code.co_firstlineno) == (node.name, first_line):
                return node
        elif (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno):
            start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
            if all(start <= first and last <= end for first, last in spans):
                found = node
    return found


def _bytecode(code: CodeType) -> list[Any]:
    constants = [_bytecode(value) if isinstance(value, CodeType) else repr(value) for value in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


class _Describer:
    """Follows the functions of one module: the test's. Code elsewhere is what the test is there to check."""

    def __init__(self, module: str | None) -> None:
        self.module = module
        self.seen: set[FunctionType] = set()

    def value(self, value: Any) -> Any:
        return encode(to_neutral(value), self._opaque)

    def _opaque(self, value: Any) -> Any:
        if isinstance(value, functools.partial):
            return self.value([value.func, value.args, value.keywords])
        if isinstance(value, MethodType):
            return self.value(value.__func__)
        if isinstance(value, FunctionType) and value.__module__ == self.module and value not in self.seen:
            self.seen.add(value)
            return self._function(value)
        return name_of(value)

    def _function(self, function: FunctionType) -> Any:
        code, visible = function.__code__, dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not bound yet
                visible[name] = cell.cell_contents
        text: Any
        if (node := _definition_of(code)) is None:  # typed at a prompt
            text, names = _bytecode(code), {*code.co_names, *code.co_freevars}
        else:
            text = ast.unparse(node).replace('"', "'")  # Python versions differ in their choice of quotes
            names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        outer = sorted(names - {*code.co_varnames, *code.co_cellvars})
        # A module that only torch's side needs is unbound or None at replay.
        used = {name: visible[name] for name in outer if not isinstance(visible.get(name), ModuleType | None)}
        return [text, self.value([used, function.__defaults__, function.__kwdefaults__])]


def name_of(value: Any) -> str:
    value = _unwrapped(value)
    return str(getattr(value, "__qualname__", type(value).__qualname__))


def _unwrapped(value: Any) -> Any:
    return _unwrapped(value.func) if isinstance(value, functools.partial) else value


def fingerprint(value: Any, test: object) -> str:
    described = _Describer(getattr(_unwrapped(test), "__module__", None)).value(value)
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]
