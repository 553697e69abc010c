"""PageRank on two Dask workers, from blocks of rows that only the workers load.

Needs `pip install 'atenshim[dask]'`.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dask.distributed import Client, LocalCluster

import atenshim as torch
from atenshim.dask import from_loaders

PAGES, BLOCKS, LINKS_PER_BLOCK, DAMPING = 20_000, 4, 40_000, 0.85


def save_links(folder):
    """Stands in for a crawl. Row i of the blocks, stacked, has the links on page i."""
    torch.manual_seed(0)
    paths = [Path(folder) / f"links-{block}.npz" for block in range(BLOCKS)]
    for path in paths:
        sources = torch.randint(PAGES // BLOCKS, (LINKS_PER_BLOCK,))
        targets = (PAGES * torch.rand(LINKS_PER_BLOCK, dtype=torch.float64) ** 3).long()  # a few pages are popular
        ones = torch.ones(LINKS_PER_BLOCK, dtype=torch.float64)
        links = torch.sparse_coo_tensor(torch.stack([sources, targets]), ones, (PAGES // BLOCKS, PAGES))
        torch.io.write(links.to_sparse_csr(), path)
    return paths


def pagerank(links):
    degrees = links.sum(axis=1).compute()
    ranks = torch.full((PAGES,), 1 / PAGES, dtype=torch.float64)
    for _ in range(100):
        shares = torch.where(degrees > 0, ranks / degrees, 0)
        followed = DAMPING * (links.T @ shares.numpy()).compute()
        previous, ranks = ranks, followed + (1 - followed.sum()) / PAGES  # the rest jumps to any page
        if (ranks - previous).abs().sum() < 1e-8:
            break
    return ranks


def on_cluster(paths):
    loaders = [partial(torch.io.read, path) for path in paths]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster):
        return pagerank(from_loaders(loaders, [PAGES // BLOCKS] * BLOCKS, PAGES, torch.float64).persist())


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        best = on_cluster(save_links(folder)).topk(5)
    for page, rank in zip(best.indices.tolist(), best.values.tolist(), strict=True):
        print(f"page {page}: {rank:.6f}")
