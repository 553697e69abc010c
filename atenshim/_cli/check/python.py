"""Reading Python, following the names that stand for torch or for a tensor."""

from __future__ import annotations

import ast
import warnings
from collections import ChainMap
from enum import Enum, auto
from importlib.util import decode_source
from typing import TypeAlias

import atenshim
from atenshim._cli.check.findings import Place, Survey, Verdict
from atenshim._cli.check.lookup import find, is_importable, judge_method, judge_python_name, missing
from atenshim._cli.check.tensor_names import TENSOR_NAMES
from atenshim._cli.extension_names import EXTENSIONS


class Kind(Enum):
    TENSOR = auto()
    FOREIGN = auto()  # from another package, such as `np`
    UNKNOWN = auto()


# A tuple is a dotted name below `torch`.
Meaning: TypeAlias = tuple[str, ...] | Kind
_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_ROOTS = ("torch", "atenshim")


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of bad escapes and the like, which are not our subject
        return ast.parse(source)


def decoded(source: bytes) -> str:
    """A stray byte of another encoding lies in a comment or a string, and changes no name."""
    try:
        return decode_source(source)
    except (SyntaxError, UnicodeDecodeError):
        return source.decode("utf-8-sig", "replace")


def _module_meaning(dotted_name: str) -> Meaning:
    root, *path = dotted_name.split(".")
    return tuple(path) if root in _ROOTS else Kind.FOREIGN


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _result_of(function: object) -> Kind:
    returns_tensor = function is atenshim.Tensor or getattr(function, "__annotations__", {}).get("return") == "Tensor"
    return Kind.TENSOR if returns_tensor else Kind.UNKNOWN


class Reader(ast.NodeVisitor):
    """Reads one namespace: a module, or a notebook's cells in turn."""

    def __init__(self, found: Survey) -> None:
        self.found, self.place = found, Place("")
        self.scope: ChainMap[str, Meaning] = ChainMap({"torch": ()})  # it may come through any star import
        self.bodies: list[tuple[_Function, ChainMap[str, Meaning], Place]] = []
        self.called: set[ast.expr] = set()
        self.always_runs = True  # outside every function, branch and `try`
        self.evaluates_annotations = True

    def read(self, tree: ast.Module, place: Place) -> None:
        self.place = place
        self.visit(tree)

    def finish(self) -> None:
        """Read the functions, last, since they see names that are bound below them."""
        self.always_runs = False
        while self.bodies:
            function, self.scope, self.place = self.bodies.pop()
            for statement in function.body if isinstance(function.body, list) else [function.body]:
                self.visit(statement)

    def report(self, node: ast.expr | ast.stmt | ast.alias, verdict: Verdict | None) -> None:
        if verdict is not None:
            if verdict.status == "missing" and self.always_runs:
                verdict = verdict._replace(note="; ".join(filter(None, ("stops the import", verdict.note))))
            line = node.end_lineno if isinstance(node, ast.Attribute) else node.lineno
            self.found.add(self.place._replace(line=line), verdict)

    def meaning(self, node: ast.expr | None) -> Meaning:
        match node:
            case ast.Name(id=name) if name in self.scope:
                return self.scope[name]
            case ast.Attribute(value=owner, attr=name):
                return self._member(self.meaning(owner), name)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, key]) if (literal := _text(key)) is not None:
                return self._member(self.meaning(owner), literal)
            case ast.Call(func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"), args=[key]):
                return _module_meaning(_text(key) or "")
            case ast.Call(func=function):
                return self._call_result(function)
            case ast.BinOp(left=left, right=right) if Kind.TENSOR in (self.meaning(left), self.meaning(right)):
                return Kind.TENSOR
            case ast.Subscript(value=operand) | ast.UnaryOp(operand=operand) if self.meaning(operand) is Kind.TENSOR:
                return Kind.TENSOR
        return Kind.UNKNOWN

    @staticmethod
    def _member(owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, tuple):
            return (*owner, name)
        return Kind.UNKNOWN if owner is Kind.TENSOR and name not in ("T", "mT", "data", "grad") else owner

    def _call_result(self, function: ast.expr) -> Kind:
        if isinstance(function, ast.Attribute):
            if (owner := self.meaning(function.value)) is Kind.TENSOR:
                return _result_of(getattr(atenshim.Tensor, function.attr, None))
            callee = self._member(owner, function.attr)
        else:
            callee = self.meaning(function)
        return _result_of(find(atenshim, callee)) if isinstance(callee, tuple) else Kind.UNKNOWN

    def _annotated(self, annotation: ast.expr | None) -> Kind:
        is_tensor = self.meaning(annotation) == ("Tensor",) or _text(annotation) == "torch.Tensor"
        return Kind.TENSOR if is_tensor else Kind.UNKNOWN

    def _bind_import(self, name: str, meaning: Meaning) -> None:
        # Where branches import torch or something else under one name, torch's is the one to check.
        if isinstance(meaning, tuple) or not isinstance(self.scope.maps[0].get(name), tuple):
            self.scope[name] = meaning

    def _note_package(self, node: ast.stmt, dotted_name: str) -> None:
        if (package := dotted_name.partition(".")[0]) in EXTENSIONS:
            self.report(node, Verdict("provided", package))
        elif "torch" in package and package != "torch":
            self.report(node, Verdict("unresolved", package, "a package built on torch; check its sources too"))

    def _imports(self, node: ast.stmt | ast.alias, module: Meaning) -> bool:
        """Reports a torch module that cannot be imported."""
        if isinstance(module, tuple) and not is_importable(module):
            self.report(node, missing(".".join(("torch", *module))))
            return False
        return True

    def _visit_unsure(self, *nodes: ast.AST) -> None:
        """Code that an import may not reach, or whose failure it may survive."""
        outer, self.always_runs = self.always_runs, False
        for node in nodes:
            self.visit(node)
        self.always_runs = outer

    def visit_If(self, node: ast.If | ast.IfExp | ast.BoolOp | ast.Try | ast.Match) -> None:
        self._visit_unsure(*ast.iter_child_nodes(node))

    visit_IfExp = visit_BoolOp = visit_Try = visit_Match = visit_If

    def _visit_annotation(self, annotation: ast.expr | None) -> None:
        if annotation is not None:
            (self.visit if self.evaluates_annotations else self._visit_unsure)(annotation)

    def visit_arg(self, node: ast.arg) -> None:
        self._visit_annotation(node.annotation)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._note_package(node, alias.name)
            if self._imports(alias, _module_meaning(alias.name)):
                self._use(alias, _module_meaning(alias.name))
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self._bind_import(alias.asname or bound, _module_meaning(bound))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "" if node.level else node.module or ""
        self._note_package(node, module)
        source = _module_meaning(module)
        if module == "__future__" and any(alias.name == "annotations" for alias in node.names):
            self.evaluates_annotations = False
        if not self._imports(node, source):
            source = Kind.UNKNOWN
        for alias in node.names:
            if alias.name != "*":
                member = self._member(source, alias.name) if isinstance(source, tuple) else Kind.UNKNOWN
                self._use(alias, member)
                self._bind_import(alias.asname or alias.name, member)
            elif isinstance(source, tuple):
                self._use(alias, source)
                self.report(alias, Verdict("unresolved", f"{module}.*", "the names of a star import are not followed"))

    def _use(self, node: ast.expr | ast.alias, meaning: Meaning) -> None:
        if isinstance(meaning, tuple) and meaning:
            self.report(node, judge_python_name(meaning, node in self.called))

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._use(node, self.meaning(node))
        else:
            self.scope[node.id] = Kind.UNKNOWN

    def visit_Attribute(self, node: ast.Attribute) -> None:
        owner = self.meaning(node.value)
        if not isinstance(node.ctx, ast.Load):
            self.found.own_names.add(f".{node.attr}")
        elif isinstance(owner, tuple):
            return self._use(node, (*owner, node.attr))
        elif owner is not Kind.FOREIGN and node.attr in TENSOR_NAMES:
            self.report(node, judge_method(node.attr, owner is Kind.TENSOR))
        return self.visit(node.value)  # type: ignore[no-any-return]

    def visit_Call(self, node: ast.Call) -> None:
        self.called.add(node.func)
        if isinstance(meaning := self.meaning(node), tuple):
            self._use(node, meaning)
        match node:
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, key, *_]) if _text(key) is None:
                if isinstance(path := self.meaning(owner), tuple):
                    name = ".".join(("torch", *path, "?"))
                    self.report(node, Verdict("unresolved", name, "the name is computed at run time"))
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        meaning = self.meaning(node.value)
        if isinstance(node, ast.AnnAssign):
            self._visit_annotation(node.annotation)
            meaning = self._annotated(node.annotation) if meaning is Kind.UNKNOWN else meaning
        if node.value is not None:
            self.visit(node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, ast.Name):
                self.visit(target)
            elif isinstance(node.value, ast.Constant):  # `except ImportError: torch = None`
                self._bind_import(target.id, meaning)
            else:
                self.scope[target.id] = meaning

    visit_AnnAssign = visit_Assign

    def visit_FunctionDef(self, node: _Function) -> None:
        self.visit(node.args)
        if not isinstance(node, ast.Lambda):
            self.called.update(node.decorator_list)
            for decorator in node.decorator_list:
                self.visit(decorator)
            self._visit_annotation(node.returns)
            self.scope[node.name] = Kind.UNKNOWN
            self.found.own_names.add(f".{node.name}")
        named = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
        # A parameter called torch is torch: that is how a function is written to run on both libraries.
        local: dict[str, Meaning] = {arg.arg: self._annotated(arg.annotation) for arg in named if arg.arg != "torch"}
        local |= {arg.arg: Kind.UNKNOWN for arg in (node.args.vararg, node.args.kwarg) if arg}
        self.bodies.append((node, self.scope.new_child(local), self.place))

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer, first_method = self.scope, len(self.bodies)
        self.scope = outer.new_child()
        self.generic_visit(node)
        self.found.own_names.update(f".{name}" for name in self.scope.maps[0])
        for _, scope, _ in self.bodies[first_method:]:  # methods do not see their class's names
            scope.maps[:] = [names for names in scope.maps if names is not self.scope.maps[0]]
        self.scope = outer
        self.scope[node.name] = Kind.UNKNOWN

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        self.scope = self.scope.new_child()
        for clause in node.generators:
            for part in (clause.iter, clause.target, *clause.ifs):
                self.visit(part)
        for part in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
            self.visit(part)
        self.scope = self.scope.parents

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


def read_python(source: bytes, place: Place, found: Survey) -> None:
    reader = Reader(found)
    reader.read(parse(decoded(source)), place)
    reader.finish()
