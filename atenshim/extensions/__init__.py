"""The compiled extensions of graph programs, with no compiler.

`scatter`, `sparse`, `cluster` and `pyg` have the interfaces of torch_scatter, torch_sparse, torch_cluster and pyg_lib,
and go by those names under `atenshim run`.
"""
