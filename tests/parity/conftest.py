import pytest

torch = pytest.importorskip("torch", reason="the parity suite compares with real torch")
torch.set_num_threads(1)  # its idle threads spin, which starves the other test workers
