"""Running the peers that are R packages."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd


def has_r(package: str) -> bool:
    probe = ["Rscript", "-e", f"library({package})"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(probe, capture_output=True).returncode
    )


def run_r(script: str, X: np.ndarray, y: np.ndarray, *arguments: object) -> list[float]:
    """Hand a script the table as a CSV file; return the numbers on its last line."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
        command = [
            "Rscript",
            Path(__file__).with_name(script),
            path,
            *map(str, arguments),
        ]
        output = subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout
    return [float(word) for word in output.splitlines()[-1].split()]
