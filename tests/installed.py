"""Run by ``make package``, in an environment that has only the built package."""

from importlib.resources import files
from importlib.util import find_spec

from sklearn.datasets import load_iris

import skmodular

if __name__ == "__main__":
    assert "site-packages" in skmodular.__file__
    assert files("skmodular").joinpath("py.typed").is_file()
    assert find_spec("skmodular.plot")
    assert not any(map(find_spec, ["dask", "matplotlib", "pandas", "rich"]))
    X, y = load_iris(return_X_y=True)
    assert skmodular.RBFNetClassifier(random_state=0).fit(X, y).score(X, y) > 0.9
    assert skmodular.KohonenMap(random_state=0).fit(X).quantization_error(X) < 1
