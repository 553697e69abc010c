"""Ops whose result at a cell depends on that cell alone."""

from atenshim._ops.pointwise import (
    arithmetic,
    clamping,
    comparisons,
    complex_parts,
    exponentials,
    fused,
    logic,
    nonfinite,
    powers,
    rounding,
    signs,
    spacing,
    special_functions,
    trigonometry,
    where,
)
