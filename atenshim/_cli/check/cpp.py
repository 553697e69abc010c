"""Reading C++ by its tokens, with no preprocessor or compiler."""

from __future__ import annotations

import io
import re
from bisect import bisect
from collections.abc import Iterator

import atenshim
from atenshim import ops
from atenshim._cli.check.counterparts import MEMBERS, METHODS, NAMES, PROPERTIES
from atenshim._cli.check.findings import Place, Survey, Verdict
from atenshim._cli.check.lookup import ABSENT, find, judge_method, missing
from atenshim._cli.check.tensor_names import TENSOR_NAMES
from atenshim._core.parameters import Parameters
from atenshim.ops._declared import SPELLINGS

_ROOTS = ("at", "c10", "torch")
_NOT_CODE = re.compile(
    r"""//(?:\\\n|.)*|/\*[\s\S]*?\*/|\bR"(\w*)\([\s\S]*?\)\1"|"(?:\\[\s\S]|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'"""
    r"|^[ \t]*#[ \t]*(?:include|if|elif|pragma|undef|error).*",
    re.MULTILINE,
)
_QUALIFIED = re.compile(r"(?<![\w:])(?:::)?(\w+(?:\s*::\s*\w+)+)")
_NAMESPACE_ALIAS = re.compile(r"\bnamespace\s+(\w+)\s*=\s*(?:::)?([\w:]+)\s*;")
_USING_NAMESPACE = re.compile(rf"\busing\s+namespace\s+(?:::)?((?:{'|'.join(_ROOTS)})\b[\w:]*)")
_MACRO = re.compile(r"\b(?:TORCH|AT|C10)_[A-Z0-9_]+\b|\bPYBIND11_MODULE\b")
_DEFINED_MACRO = re.compile(r"#\s*define\s+(\w+)")
_TENSOR_VARIABLE = re.compile(r"\bTensor(?:\s+const)?[\s&]+(\w+)\b(?!\s*\()|\bauto\s+(\w+)\s*=\s*(?:at|torch)::[a-z]")
_OTHER_VARIABLE = re.compile(r"(?:\b(?!Tensor\b|return\b|const\b)\w+|(?<!-)>)(?:\s+|\s*[&*]\s*)(\w+)\s*[=,;:({)]")
_METHOD_CALL = re.compile(
    r"(?:\b(\w+)\s*(\(\s*\))?\s*)?(?:\.|->)\s*(?:template\s+)?(\w+)\s*(?:<[\w\s:,<>]*>\s*)?\((\s*\))?"
)
_MEMBER = re.compile(rf"(?:\.|->)\s*({'|'.join(MEMBERS)})\s*[(\[<]")
_NUMERIC_LIMITS = re.compile(r"\bstd\s*::\s*numeric_limits\b")
_TEMPLATE_ARGUMENTS = re.compile(r"<[\w\s:,]*>(?=\s*(?:[({]|::))")
_DTYPE = re.compile(r".*(?:\bk(?:Bool|Byte|Char|Short|U?Int|Long|Half|B?Float|Double)\d*|ScalarType::\w+|_type\(\))")
_OPTIONS_OR_DEVICE = re.compile(r"(?i).*(opts|options|device)_?")


def _judge_name(parts: list[str]) -> Verdict:
    name, path = "::".join(parts), parts[1:]
    for length in range(len(path), 0, -1):
        if (counterpart := NAMES.get("::".join(path[:length]))) is not None:
            return Verdict("respelled", "::".join(parts[: length + 1]), counterpart)
    found = find(ops, path) is not ABSENT or (parts[0] == "torch" and find(atenshim, path) is not ABSENT)
    return Verdict("provided", name) if found else missing(name)


def _names(code: str) -> Iterator[tuple[int, Verdict]]:
    aliases = {alias: target.split("::") for alias, target in _NAMESPACE_ALIAS.findall(code)}
    for match in _QUALIFIED.finditer(code):
        first, *rest = re.findall(r"\w+", match[1])
        parts = [*aliases.get(first, [first]), *rest]
        if parts[0] in _ROOTS and not re.search(
            r"\bnamespace\s+(\w+\s*=\s*)?$", code[max(match.start() - 80, 0) : match.start()]
        ):
            yield match.start(), _judge_name(parts)
    for match in _USING_NAMESPACE.finditer(code):
        yield (
            match.start(),
            Verdict("unresolved", f"{match[1]}::*", "names used without their namespace are not followed"),
        )
    for match in _NUMERIC_LIMITS.finditer(code):
        yield (
            match.start(),
            Verdict("respelled", "std::numeric_limits", "at.numeric_limits(scalar_t).lowest() and so on"),
        )
    for match in _MEMBER.finditer(code):
        yield match.start(1), Verdict("respelled", f".{match[1]}", MEMBERS[match[1]])
    for match in _MACRO.finditer(code):
        yield match.start(), _judge_name(["c10", match[0]])._replace(name=match[0])


def _arguments(code: str, start: int) -> list[str]:
    """The text of each argument of the call whose parenthesis opens just before `start`."""
    arguments, depth = [""], 0
    for character in _TEMPLATE_ARGUMENTS.sub("", code[start : code.find(";", start)]):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0:
            break
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character
    return [argument.strip() for argument in arguments]


def _fits_method(name: str, arguments: list[str]) -> bool:
    """Whether Python's method takes these arguments by position, as far as their text shows."""
    parameters, last = Parameters(SPELLINGS[name].declared.strided), arguments[-1]
    names = parameters.positional[1:]
    if parameters.is_factory:
        return not _DTYPE.fullmatch(last) and (parameters.rest is not None or len(arguments) <= len(names) + 1)
    if parameters.rest is not None:
        return True
    if len(arguments) > len(names):
        return False
    return not _DTYPE.fullmatch(last) or parameters.by_name[names[len(arguments) - 1]].allows(atenshim.float32)


def _methods(code: str) -> Iterator[tuple[int, Verdict]]:
    variables = _TENSOR_VARIABLE.findall(code)
    tensors = {declared or assigned for declared, assigned in variables}
    # A name that the file also gives to something else may have any member.
    declared = {declared for declared, _ in variables} - set(_OTHER_VARIABLE.findall(code))
    previous_end, previous_name = -1, ""
    for match in _METHOD_CALL.finditer(code):
        receiver, called, name, no_arguments = match.groups()
        if receiver is None and not code[previous_end : match.start()].strip():  # x.device().is_cpu()
            receiver, called = previous_name, "()"
        previous_end, previous_name = match.end(), name
        is_tensor = receiver in tensors and not called
        verdict = None
        if name in PROPERTIES and no_arguments:
            if is_tensor or not _OPTIONS_OR_DEVICE.fullmatch(receiver or ""):
                verdict = Verdict("respelled", f"Tensor::{name}()", PROPERTIES[name])
        elif name in METHODS:
            verdict = Verdict("respelled", f"Tensor::{name}()", METHODS[name]) if is_tensor else None
        elif name in TENSOR_NAMES or hasattr(atenshim.Tensor, name):
            verdict = judge_method(name, is_tensor)
            is_op_call = is_tensor and not no_arguments and name in SPELLINGS and hasattr(atenshim.Tensor, name)
            if is_op_call and not _fits_method(name, _arguments(code, match.end())):
                verdict = Verdict("respelled", f"Tensor::{name}(...)", f"with these arguments, at.{name}(t, ...)")
        elif receiver in declared and not called and name not in MEMBERS:
            verdict = missing(f"Tensor.{name}")
        if verdict is not None:
            yield match.start(3), verdict


def read_cpp(source: bytes, place: Place, found: Survey) -> None:
    text = io.TextIOWrapper(io.BytesIO(source), "utf-8-sig", errors="replace").read()
    code = _NOT_CODE.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    found.own_names.update(_DEFINED_MACRO.findall(code))
    line_ends = [match.start() for match in re.finditer("\n", code)]
    for offset, verdict in (*_names(code), *_methods(code)):
        found.add(place._replace(line=1 + bisect(line_ends, offset)), verdict)
