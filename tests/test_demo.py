"""The other examples are run by building the manual."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt


def test_the_demo_draws_every_estimator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "demo.py"))
    assert [ax.has_data() for ax in plt.gcf().axes] == [True] * 9
    assert (tmp_path / "demo.png").is_file()
