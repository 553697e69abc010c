"""Numba loops. Importing one of these modules imports Numba, so kernels do it only through `stand_ins.loops_for`."""
