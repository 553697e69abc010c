"""A model, its data and its training loop, as a type checker sees them."""

from collections.abc import Iterator
from typing import assert_type

import atenshim as torch
import atenshim.nn.functional as F
from atenshim import Tensor, nn
from atenshim.utils.data import DataLoader, Dataset, TensorDataset, random_split


class Pairs(Dataset[tuple[Tensor, int]]):
    def __len__(self) -> int:
        return 8

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.randn(4), index % 2


class Net(nn.Module):
    scale: Tensor

    def __init__(self, width: int, dtype: torch.dtype | None = None, device: torch.device | str = "cpu") -> None:
        super().__init__()
        self.first = nn.Linear(4, width, dtype=dtype, device=device)
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in range(2)])
        self.heads = nn.ModuleDict({"label": nn.Linear(width, 2)})
        self.table = nn.Embedding(10, width, sparse=True)
        self.gain = nn.Parameter(torch.ones(width))
        self.register_buffer("scale", torch.tensor(2.0))
        nn.init.xavier_uniform_(self.first.weight)
        self.first.bias.data.fill_(0)

    def forward(self, x: Tensor) -> Tensor:
        x = F.dropout(F.relu(self.first(x)), 0.1, self.training) * self.gain / self.scale
        for block in self.blocks:
            x = x + block(x)
        return F.log_softmax(self.heads["label"](x) + self.table.weight[0, :2], dim=-1)


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return 2 * x

    @staticmethod
    def backward(_ctx: torch.autograd.function.FunctionCtx, grad: Tensor) -> Tensor:
        return 2 * grad


@torch.no_grad()
def accuracy(model: nn.Module, loader: DataLoader[tuple[Tensor, int]]) -> float:
    model.eval()
    right = 0.0
    for x, y in loader:
        right += (model(x).argmax(dim=1) == y).sum().item()
    return right / len(loader)


def trainable(model: nn.Module) -> Iterator[nn.Parameter]:
    return (parameter for parameter in model.parameters() if parameter.requires_grad)


torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
model = Net(8).to(device).train()
assert_type(model, Net)
optimizer: torch.optim.Optimizer = torch.optim.SGD(trainable(model), lr=0.1, momentum=0.9)
grouped = torch.optim.AdamW([{"params": model.first.parameters(), "lr": 0.1}], betas=(0.9, 0.99))
schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1)
loader = DataLoader(Pairs(), batch_size=4, shuffle=True)
for x, y in loader:
    optimizer.zero_grad(set_to_none=True)
    loss: Tensor = nn.NLLLoss()(Doubling.apply(model(x)), y) + F.mse_loss(x, x)
    loss.backward()
    nn.utils.clip_grad_norm_(model.first.parameters(), 1.0)
    optimizer.step()
schedule.step()
with torch.no_grad():
    for _, parameter in model.named_parameters():
        if parameter.grad is not None:
            parameter -= optimizer.param_groups[0]["lr"] * parameter.grad
assert_type(accuracy(model, loader), float)
train, held_out = random_split(TensorDataset(torch.ones(4, 2)), [3, 1], generator=torch.Generator().manual_seed(0))
torch.save(model.state_dict(), "model.pt")
model.load_state_dict(torch.load("model.pt", map_location="cpu"))
unlabelled = DataLoader([torch.ones(2)], batch_size=1)
