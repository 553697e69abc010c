"""Matrix factorisation with a ranking loss. The gradients are sparse, so a step touches only its batch's rows."""

import torch
import torch.nn.functional as F
from torch import nn

USERS, ITEMS, LIKES, TOP = 1000, 500, 20, 10


def generate_likes():
    """For each user, the items that best suit a hidden taste, in random order."""
    favourites = (torch.randn(USERS, 4) @ torch.randn(4, ITEMS)).topk(LIKES).indices
    return favourites.gather(1, torch.rand(USERS, LIKES).argsort(dim=1))


class Factorisation(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.users = nn.Embedding(USERS, width, sparse=True)
        self.items = nn.Embedding(ITEMS, width, sparse=True)
        for table in self.parameters():
            nn.init.normal_(table, std=0.1)

    def forward(self, users, items):
        return (self.users(users) * self.items(items)).sum(dim=1)


def main():
    torch.manual_seed(0)
    likes = generate_likes()
    held_out = likes[:, :1]
    pairs = torch.stack([torch.arange(USERS).repeat_interleave(LIKES - 1), likes[:, 1:].flatten()])

    model = Factorisation()
    optimizer = torch.optim.SparseAdam(model.parameters(), lr=0.02)
    for epoch in range(1, 6):
        losses = []
        for batch in torch.randperm(pairs.shape[1]).split(512):
            users, liked = pairs[:, batch]
            loss = -F.logsigmoid(model(users, liked) - model(users, torch.randint_like(liked, ITEMS))).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}  loss {sum(losses) / len(losses):.4f}")

    with torch.no_grad():
        already_liked = torch.sparse_coo_tensor(pairs, torch.full(pairs[0].shape, -torch.inf), (USERS, ITEMS))
        recommended = (model.users.weight @ model.items.weight.T + already_liked).topk(TOP).indices
    print(f"held-out item in the top {TOP}: {(recommended == held_out).any(dim=1).float().mean():.3f}")


if __name__ == "__main__":
    main()
