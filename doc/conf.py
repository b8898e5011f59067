"""Sphinx's settings. ``make doc`` builds the manual, and runs every example."""

from typing import Any

import skmodular

project = "skmodular"
version = release = skmodular.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": "demo",
    "abort_on_example_error": True,
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "ExampleTitleSortKey",
    "backreferences_dir": "generated/uses",
    "doc_module": "skmodular",
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = html_show_sourcelink = False


def setup(app: Any) -> None:
    def is_scikit_learns(app: Any, kind: str, name: str, member: Any, *_: Any) -> Any:
        is_theirs = (getattr(member, "__module__", "") or "").startswith("sklearn")
        return is_theirs or name.endswith("_request") or None

    app.connect("autodoc-skip-member", is_scikit_learns)
