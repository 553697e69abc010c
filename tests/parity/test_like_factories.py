"""`zeros_like` and `empty_like`, from every layout to every layout."""

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity
from atenshim.testing._neutral import from_neutral, to_neutral
from tests.parity.samples.sparse_constructors import BAD_OPTIONS, LAYOUTS, OPTIONS
from tests.parity.sparse_overloads import FORMS, M, hybrid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SOURCES = {"strided": M} | {key: form(M) for key, form in FORMS.items()}
SOURCES |= {f"hybrid {key}": hybrid(form) for key, form in FORMS.items()}
SOURCES |= {f"batched {key}": form(torch.stack([M, -M])) for key, form in FORMS.items()}


def caller(name):
    return lambda torch, x, options: getattr(torch, name)(x, **options).detach().zero_()


@pytest.mark.parametrize("name", ["zeros_like", "empty_like"])
@pytest.mark.parametrize("source", SOURCES)
def test_every_layout(name, source):
    x, call = SOURCES[source], caller(name)
    assert_parity(call, x, {})
    for layout in LAYOUTS:
        ours = from_neutral(atenshim, to_neutral((x, {"layout": layout})))
        if ours[1]["layout"].is_blocked and not ours[0].layout.is_blocked:
            with pytest.raises(RuntimeError, match="blocksize"):
                call(atenshim, *ours)
            continue
        result = call(atenshim, *ours)  # id: more-kernels
        assert (result.layout, result.shape, result.dtype) == (ours[1]["layout"], x.shape, atenshim.float64)
        assert not result.to_dense().any()
        if (source, name) == ("strided", "zeros_like") or layout is x.layout:
            assert_parity(call, x, {"layout": layout})


@pytest.mark.parametrize("name", ["zeros_like", "empty_like"])
@pytest.mark.parametrize("source", ["strided", "coo", "csr"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_options(name, source, options):
    raises = (TypeError, RuntimeError) if options in BAD_OPTIONS else None
    assert_parity(caller(name), SOURCES[source], options, raises=raises)
