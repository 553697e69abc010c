import pickle
import sys
from importlib import import_module
from pathlib import Path

import atenshim as torch
from tests import released

NAMESPACES = "nn nn.functional nn.init nn.utils linalg special fft sparse optim optim.lr_scheduler utils.data autograd"


def names():
    """Each public function and class that pickles, with the module and name that its pickle gives."""
    owners = {"": torch} | {f"{name}.": import_module(f"atenshim.{name}") for name in NAMESPACES.split()}
    for prefix, owner in owners.items():
        for name in dir(owner):
            value = getattr(owner, name)
            if name[0] != "_" and callable(value) and name not in ("missing_name", "Any"):
                try:
                    pickle.dumps(value)
                except (pickle.PicklingError, AttributeError):
                    continue
                yield f"{prefix}{name} {value.__module__} {value.__qualname__}\n"


folder = Path(sys.argv[1])
folder.mkdir()
for make in (released.data, released.objects):
    torch.save(make(torch), folder / f"{make.__name__}.pt")
    (folder / f"{make.__name__}.pickle").write_bytes(pickle.dumps(make(torch)))
torch.save(released.data(torch), folder / "data-flat.pt", _use_new_zipfile_serialization=False)
recording = torch.testing.Recording(folder / "parity.jsonl", record=True)
recording.assert_parity(released.propagate, *released.parity_inputs(torch))
(folder / "names.txt").write_text("".join(names()))
