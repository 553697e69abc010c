"""Datasets, samplers and DataLoader: `torch.utils.data`."""

from typing import TYPE_CHECKING

from atenshim._missing import stand_in
from atenshim.utils.data.dataloader import DataLoader, default_collate, default_convert, get_worker_info
from atenshim.utils.data.datapipes.iter import IterDataPipe, functional_datapipe
from atenshim.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from atenshim.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "IterDataPipe",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "functional_datapipe",
    "get_worker_info",
    "random_split",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return stand_in("torch.utils.data", name)
