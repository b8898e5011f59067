import inspect
from pathlib import Path

import pytest

import skmodular
from skmodular import datasets, export, families, modules, plot, tables

PUBLIC = [
    getattr(package, name)
    for package in (skmodular, datasets, export, families, modules, plot, tables)
    for name in package.__all__
]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_it_is_in_the_manual_with_an_example_and_every_parameter(public):
    api = (Path(__file__).parents[1] / "doc" / "api.rst").read_text()
    assert f"   {public.__name__}\n" in api
    assert ">>> " in public.__doc__
    headings = [
        line.split(" : ")[0] for line in public.__doc__.splitlines() if " : " in line
    ]
    described = {name.strip(" *") for line in headings for name in line.split(",")}
    assert set(inspect.signature(public).parameters) <= described
