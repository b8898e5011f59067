import ast
import inspect
import pickle
import re
from copy import deepcopy
from dataclasses import replace
from importlib.util import resolve_name
from pathlib import Path

import pytest
from numpy.testing import assert_equal

import skmodular
from tests.catalog import ESTIMATORS, data_for, each, job_of

ROOT = Path(skmodular.__file__).parent
LAYERS = ["_utils", "_data", "_numerics", "_families", "_engine", "modules", "_base"]
FAMILIES = ["art", "cascade", "entropy", "experts", "hybrid", "kohonen", "network"]
BELOW = {layer: set(LAYERS[:i]) for i, layer in enumerate(LAYERS)}
BELOW |= {family: set(LAYERS) for family in FAMILIES}
BELOW |= {
    "hybrid": {*LAYERS, "kohonen"},
    "committee": {*LAYERS, *FAMILIES},
    "plot": {*LAYERS, *FAMILIES, "committee"},
    "export": {*LAYERS, *FAMILIES},
    "families": {"_families"},
    "tables": {"_utils", "_data"},
    "state": {*LAYERS, *FAMILIES},
    "_migrations": {*LAYERS, *FAMILIES, "committee", "state"},
}
PACKAGES = sorted(path.parent.name for path in ROOT.glob("*/__init__.py"))


def imported_names(path):
    package = ".".join(path.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_run_one_way_and_through_a_packages_front(package):
    names = [n for path in (ROOT / package).glob("*.py") for n in imported_names(path)]
    ours = [name.split(".")[1:] for name in names if name.startswith("skmodular.")]
    foreign = [parts for parts in ours if parts[0] != package]
    assert {parts[0] for parts in foreign} <= BELOW[package]
    assert [
        parts for parts in foreign if len(parts) > 2 or "._" in ".".join(parts)
    ] == []


@pytest.mark.parametrize("package", ["plot", "export"])
def test_displays_and_export_read_only_public_attributes(package):
    private = {
        f"{path.name}: {ast.unparse(node)}"
        for path in (ROOT / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and re.match("_[a-z]", node.attr)
        and ast.unparse(node.value) != "self"
    }
    assert private == set()


@pytest.mark.parametrize("name", skmodular.__all__)
def test_an_estimator_has_few_ancestors_and_its_source_can_be_read(name):
    kind = getattr(skmodular, name)
    assert sum(c.__module__.startswith("skmodular") for c in kind.__mro__[1:]) <= 4
    assert inspect.getsource(kind).startswith(f"class {name}(")


@each(ESTIMATORS, when=lambda estimator: hasattr(estimator, "to_module"))
def test_a_learner_is_a_value_that_can_run_twice(estimator):
    X, y = data_for(estimator, 40)
    learner = pickle.loads(pickle.dumps(estimator._learner()))
    job = job_of(estimator, X, y)
    first, second = (
        learner.solve(replace(job, rng=deepcopy(job.rng))) for _ in range(2)
    )
    assert_equal(first.graph.weights, second.graph.weights)
    assert vars(estimator).keys() == estimator.get_params(deep=False).keys()


def test_only_the_displays_import_matplotlib():
    users = {
        path.parent.name
        for path in ROOT.rglob("*.py")
        for name in imported_names(path)
        if name.startswith("matplotlib")
    }
    assert users == {"plot"}


def test_one_file_uses_private_scikit_learn_modules():
    users = {
        path.name
        for path in ROOT.rglob("*.py")
        for name in imported_names(path)
        if name.startswith("sklearn") and "._" in name
    }
    assert users == {"params.py"}
