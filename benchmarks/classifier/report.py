"""Formatting of metrics for tables: three decimals, and no leading zero."""

import numpy as np
from numpy.typing import ArrayLike

from benchmarks import tables


def print_metric_row(*cells: object) -> None:
    tables.print_table_row(*(format_metric(cell) if isinstance(cell, float) else cell for cell in cells))


def format_metric(value: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}".replace("0.", ".", 1) if abs(value) < 1 else f"{value:{sign}.3f}"


def format_mean_and_std(values: ArrayLike) -> str:
    """Return the mean of `values`, with the standard deviation in parentheses."""
    array = np.asarray(values)
    return f"{format_metric(float(array.mean()))} ({format_metric(float(array.std()))})"
