"""Predict clicks from 64-bit hashed ids, with no vocabulary, and keep a serving replica current with deltas."""

import hashlib

import atenshim as torch
from atenshim import nn

USERS, ITEMS, WIDTH = 300, 200, 8


def hashed(names):
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return torch.tensor([int.from_bytes(digest, signed=True) for digest in digests])


torch.manual_seed(0)
users, items = hashed(f"user:{n}" for n in range(USERS)), hashed(f"item:{n}" for n in range(ITEMS))
tastes, traits = torch.randn(USERS, 2), torch.randn(ITEMS, 2)


def impressions(count):
    """Pairs of ids, and whether each was a click."""
    user, item = torch.randint(USERS, (count,)), torch.randint(ITEMS, (count,))
    return torch.stack([users[user], items[item]], 1), ((tastes[user] * traits[item]).sum(1) > 0).float()


def score(rows):
    return (rows[:, 0] * rows[:, 1]).sum(1)


# An id gets a row on its second sighting, and loses it after 100 steps without one.
embedding = nn.MapEmbedding(WIDTH, permit_filter_value=2, evict_filter_value=100)
optimizer = torch.optim.SparseAdam(embedding.parameters(), lr=0.05)
replica = torch.MapTensor(WIDTH, default_value="zeros")

for step in range(1, 201):
    ids, clicks = impressions(512)
    loss = nn.functional.binary_cross_entropy_with_logits(score(embedding(ids)), clicks)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        replica.import_data(embedding.table.export_data(incremental=True))
        print(f"step {step}: loss {loss.item():.3f}, {len(embedding.table)} ids")

ids, clicks = impressions(2000)
served = replica.get(ids, insert_default_value=False)
print(f"accuracy: {((score(served) > 0) == clicks).float().mean().item():.3f}")
print(f"replica agrees: {torch.equal(served, embedding.eval()(ids))}")
