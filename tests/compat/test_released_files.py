"""What released versions stored opens whole, and new files name only what will not move."""

import pickle
import pickletools
from operator import attrgetter
from pathlib import Path

import pytest

import atenshim as torch
from tests import released

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ONCE_ALIASES = {"is_neg": "is_conj", "resolve_neg": "resolve_conj"}  # their pickles hold the other name
VERSIONS = sorted(Path(released.__file__).parent.glob("version-*"))


def described(value):
    if isinstance(value, torch.Tensor):
        parts = [value] if value.layout is torch.strided else torch.sparse.components(value)
        numbers = None if value.is_meta else [part.tolist() for part in parts]
        flags = value.requires_grad, value.is_sparse and value.is_coalesced()
        return type(value), value.shape, value.dtype, value.layout, flags, numbers
    if isinstance(value, torch.MapTensor):
        return repr(value), described(value.state_dict())
    if isinstance(value, dict):
        return type(value), {key: described(item) for key, item in value.items()}
    return (type(value), *map(described, value)) if isinstance(value, list | tuple) else value


def opened(path, **options):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else torch.load(path, **options)


@pytest.mark.parametrize("name", ["data.pt", "data-flat.pt", "data.pickle"])
@pytest.mark.parametrize("folder", VERSIONS, ids=attrgetter("name"))
def test_tensors_and_tables(folder, name):
    assert described(opened(folder / name)) == described(released.data(torch))


@pytest.mark.parametrize("name", ["objects.pt", "objects.pickle"])
@pytest.mark.parametrize("folder", VERSIONS, ids=attrgetter("name"))
def test_training_resumes(folder, name):
    old, new = opened(folder / name, weights_only=False), released.objects(torch)
    for side in (old, new):
        released.train(torch, side["model"], side["optimizer"], 1), side["scheduler"].step()
        released.train(torch, side["embedding"], side["by_key"], 1)
    for part in ("model", "embedding"):
        torch.testing.assert_close(old[part].state_dict(), new[part].state_dict())
    assert old["model"].activations == new["model"].activations
    assert old["scheduler"].get_last_lr() == new["scheduler"].get_last_lr()
    assert torch.rand(3, generator=old["generator"]).equal(torch.rand(3, generator=new["generator"]))
    assert old["others"][:2] == new["others"][:2] and old["others"][2][2] == (2,)


@pytest.mark.parametrize("folder", VERSIONS, ids=attrgetter("name"))
def test_a_recording_replays(folder):
    recording = torch.testing.Recording(folder / "parity.jsonl", record=False)
    adjacency, features = released.parity_inputs(torch)
    recording.assert_parity(released.propagate, adjacency, features)
    with pytest.raises(AssertionError):
        recording.assert_parity(released.propagate, adjacency, features + 1)


@pytest.mark.parametrize("folder", VERSIONS, ids=attrgetter("name"))
def test_each_pickled_name_means_what_it_did(folder):
    wrong = []
    for public, module, name in map(str.split, (folder / "names.txt").read_text().splitlines()):
        try:
            found = pickle.loads(f"\x80\x04c{module}\n{name}\n.".encode("latin1"))
            if found is not attrgetter(ONCE_ALIASES.get(public, public))(torch):
                wrong.append(public)
        except (AttributeError, ImportError) as error:
            wrong.append(error)
    assert not wrong


def test_new_pickles_name_no_private_module_but_the_one_for_them():
    stream = pickle.dumps([released.data(torch), released.objects(torch), torch.ones(2).max(0)])
    modules = {text for _, text, _ in pickletools.genops(stream) if str(text).startswith("atenshim.")}
    assert {module for module in modules if "._" in module} == {"atenshim._stored"}
