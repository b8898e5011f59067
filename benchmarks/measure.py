"""Splitting, timing and printing."""

from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from sklearn.model_selection import train_test_split

from .tables import CLASSIFICATION, Table

MAX_TRAINING_ROWS = 8000


def split(table: Table, seed: int) -> list[Any]:
    """Training inputs, test inputs, training targets and test targets."""
    strata = table.y if table.task == CLASSIFICATION else None
    parts = train_test_split(
        table.X, table.y, test_size=0.25, random_state=seed, stratify=strata
    )
    parts[0], parts[2] = parts[0][:MAX_TRAINING_ROWS], parts[2][:MAX_TRAINING_ROWS]
    return parts


def timed(
    function: Callable[..., Any], *arguments: Any, repeat: int = 1
) -> tuple[Any, float]:
    """The result, and the shortest time in seconds."""
    times = []
    for _ in range(repeat):
        start = perf_counter()
        result = function(*arguments)
        times.append(perf_counter() - start)
    return result, min(times)


def peak_megabytes() -> int:
    """The most memory that this process has held. Unlike getrusage, not its parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def show(title: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    grid = Grid(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        grid.add_row(
            *(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        )
    Console(width=200, highlight=False).print(title, grid)
