"""Measurements that need a process of their own."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch


def in_new_process(function: Callable[..., Any], *arguments: Any, **env: str) -> Any:
    with (
        patch.dict(os.environ, env),
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        return process.submit(function, *arguments).result()
