"""What a user is told on looking up a torch name that atenshim lacks."""

_OUT_OF_SCOPE = {
    "convolutions and pooling": ("conv", "pool", "fold"),
    "recurrent and transformer layers": ("rnn", "lstm", "gru", "transformer", "attention"),
    "compilation": ("compile", "dynamo", "inductor", "onnx"),
    "quantisation": ("quant",),
    "distributed training": ("distributed", "parallel"),
}


def describe_missing(qualified_name: str) -> str:
    for subject, markers in _OUT_OF_SCOPE.items():
        if any(marker in qualified_name.lower().replace("convert", "") for marker in markers):
            return f"atenshim has no {qualified_name}: the project leaves out {subject}. See docs/coverage.md."
    return f"atenshim does not provide {qualified_name}. docs/coverage.md lists what it has."


def missing_name(namespace: str, name: str) -> AttributeError:
    """For a module's `__getattr__`; `namespace` is torch's spelling, such as "torch.nn"."""
    return AttributeError(describe_missing(f"{namespace}.{name}"))
