import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skmodular

ROOT = Path(skmodular.__file__).parent
BELOW = {
    "_core": set(),
    "modules": {"_core"},
    "hybrid": {"_core", "modules", "cluster"},
    "plot": {"_core", "modules", "cascade", "cluster", "experts", "hybrid", "network"},
}


def imported_names(path):
    package = ".".join(path.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "package", sorted(p.parent.name for p in ROOT.glob("*/__init__.py"))
)
def test_imports_run_one_way(package):
    names = [
        name for path in (ROOT / package).glob("*.py") for name in imported_names(path)
    ]
    used = {name.split(".")[1] for name in names if name.startswith("skmodular.")}
    assert used <= {package} | BELOW.get(package, {"_core", "modules"})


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
