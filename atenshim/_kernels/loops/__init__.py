"""Numba loops. Importing one of these modules imports Numba, so kernels do it only once `is_tuned` says so."""
