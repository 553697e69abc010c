"""Each library reads what the other wrote."""

import io
from importlib import import_module

import pytest
import torch

import atenshim
from atenshim._core.return_types import FIELDS
from atenshim.testing import assert_parity
from tests import checkpoints

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.parametrize(("writer", "reader"), [(atenshim, torch), (torch, atenshim)], ids=["ours", "torch's"]),
]


def passed(value, writer, reader, load_options=(), **save_options):
    writer.save(value, file := io.BytesIO(), **save_options)
    return reader.load(io.BytesIO(file.getvalue()), **dict(load_options))


def summary(tensor):
    return type(tensor).__name__, tensor.requires_grad, tensor.detach().resolve_conj()


@pytest.mark.parametrize("name", checkpoints.tensors(atenshim))
def test_tensors(name, writer, reader):
    loaded = passed(checkpoints.tensors(writer)[name], writer, reader)
    assert_parity(lambda library: summary(loaded if library is reader else checkpoints.tensors(library)[name]))


@pytest.mark.parametrize("zipped", [True, False])
def test_views_share_their_storage(zipped, writer, reader):
    base = writer.arange(6.0)
    saved = [base, base.view(2, 3).t()[1:], checkpoints.matrix(writer).to_sparse()]
    whole, part, sparse = passed(saved, writer, reader, _use_new_zipfile_serialization=zipped)
    whole.add_(10)
    assert (part.tolist(), part.stride(), part.storage_offset()) == ([[11, 14], [12, 15]], (1, 3), 1)
    assert sparse.to_dense().tolist() == checkpoints.matrix(reader).tolist()


def test_other_values(writer, reader):
    def values(library):
        return [library.float16, library.sparse_csr, library.device("cuda", 1), library.Size([2]), library.FloatTensor]

    data = [item for item in checkpoints.plain_data() if item != b""]  # torch's own reader refuses empty bytes
    assert passed([values(writer), data], writer, reader) == [values(reader), data]


def test_attributes_and_meta(writer, reader):
    tensor, parameter = writer.ones(2, device="meta"), writer.nn.Parameter(writer.ones(1))
    tensor.note, parameter.note = "a", "b"
    tensor, parameter = passed((tensor, parameter), writer, reader)
    assert (tensor.is_meta, tensor.shape, tensor.note, parameter.note) == (True, (2,), "a", "b")


def test_mapped(writer, reader, tmp_path):
    writer.save([writer.ones(3).bool(), writer.arange(3.0)], tmp_path / "a.pt")
    reader.load(tmp_path / "a.pt", mmap=True)[1].zero_()
    assert reader.load(tmp_path / "a.pt", mmap=True)[1].tolist() == [0, 1, 2]


def model_of(library):
    return library.nn.Sequential(library.nn.Linear(4, 2), library.nn.BatchNorm1d(2), library.nn.ReLU())


def test_training_resumes(writer, reader):
    def step(library, model, optimizer):
        optimizer.zero_grad()
        model[0](checkpoints.matrix(library)).square().sum().backward()
        optimizer.step()
        return model[0].weight.detach().numpy()

    model, other = model_of(writer), model_of(reader)
    optimizer, resumed = writer.optim.Adam(model.parameters(), 0.1), reader.optim.Adam(other.parameters())
    step(writer, model, optimizer)
    states = passed([model.state_dict(), optimizer.state_dict()], writer, reader)
    other.load_state_dict(states[0])
    resumed.load_state_dict(states[1])
    assert step(reader, other, resumed) == pytest.approx(step(writer, model, optimizer), abs=1e-6)


def test_a_whole_module(writer, reader):
    model = model_of(writer).eval()
    model.activation = writer.tanh
    loaded = passed(model, writer, reader, {"weights_only": False})
    assert type(loaded) is reader.nn.Sequential and loaded.activation is reader.tanh
    expected = model(checkpoints.matrix(writer)).detach().numpy()
    assert loaded(checkpoints.matrix(reader)).detach().numpy() == pytest.approx(expected, abs=1e-6)


TRUSTED = {"weights_only": False}


def test_named_results(writer, reader):
    for name in FIELDS:
        fields = tuple(range(len(FIELDS[name].split())))
        loaded = passed(getattr(writer.return_types, name)(fields), writer, reader, TRUSTED)
        assert (type(loaded), tuple(loaded)) == (getattr(reader.return_types, name), fields)
    assert passed(checkpoints.matrix(writer).max(1), writer, reader, TRUSTED).indices.tolist() == [1, 3]


def test_a_generator_resumes(writer, reader):
    generator = writer.Generator().manual_seed(3)
    writer.rand(2, generator=generator)
    loaded = passed(generator, writer, reader, TRUSTED)
    assert loaded.initial_seed() == 3
    assert reader.rand(3, generator=loaded).tolist() == writer.rand(3, generator=generator).tolist()


def test_the_version_and_errors(writer, reader):
    ours, theirs = (import_module(f"{library.__name__}.torch_version") for library in (writer, reader))
    version, error = passed((ours.__version__, writer.linalg.LinAlgError("singular")), writer, reader, TRUSTED)
    assert type(version) is theirs.TorchVersion and version > (2, 9)
    assert (type(error), error.args) == (reader.linalg.LinAlgError, ("singular",))


def test_bare_storages(writer, reader):
    tensor = writer.arange(3.0)
    saved = [tensor, tensor.storage(), writer.tensor([1, 2], dtype=writer.uint8).untyped_storage()]
    tensor, typed, untyped = passed(saved, writer, reader)
    tensor.add_(1)
    assert (typed.tolist(), untyped.tolist()) == ([1, 2, 3], [1, 2])


def test_a_wrapper_subclass(writer, reader, monkeypatch):
    def defined_on(library):
        members = {"__torch_dispatch__": classmethod(lambda *_: NotImplemented), "__module__": checkpoints.__name__}
        monkeypatch.setattr(checkpoints, "Wrapper", type("Wrapper", (library.Tensor,), members), raising=False)
        return checkpoints.Wrapper

    wrapper = writer.Tensor._make_wrapper_subclass(defined_on(writer), (2, 4), dtype=writer.float64)
    wrapper.inner = checkpoints.matrix(writer)
    writer.save(wrapper, file := io.BytesIO())
    with reader.serialization.safe_globals([kind := defined_on(reader)]):
        loaded = reader.load(io.BytesIO(file.getvalue()))
    assert (type(loaded), loaded.shape, loaded.stride(), loaded.dtype) == (kind, (2, 4), (4, 1), reader.float64)
    assert loaded.inner.tolist() == wrapper.inner.tolist()


NAMESPACES = "nn nn.functional nn.init nn.utils optim optim.lr_scheduler linalg special fft sparse utils.data autograd"


@pytest.mark.parametrize("namespace", ["", *(f".{name}" for name in NAMESPACES.split())])
def test_every_public_function_and_class(namespace, writer, reader):
    spaces = {library: import_module(library.__name__ + namespace) for library in (atenshim, torch)}
    misread = []
    for name in sorted(vars(spaces[atenshim]).keys() & set(dir(spaces[torch]))):
        if name[0] == "_" or name.endswith("Storage") or not callable(value := getattr(spaces[writer], name)):
            continue
        try:
            torch.save(getattr(spaces[torch], name), io.BytesIO())
        except Exception:
            continue  # torch cannot pickle its own
        try:
            loaded = passed(value, writer, reader, TRUSTED)
        except Exception as error:
            loaded = error
        aliases = [
            vars(home).get(alias)
            for own, home in ((spaces[writer], spaces[reader]), (writer, reader))
            for alias, same in vars(own).items()
            if same is value and alias[0] != "_"
        ]
        if not any(loaded is expected for expected in (getattr(spaces[reader], name), *aliases)):
            misread.append((name, loaded))
    assert not misread
