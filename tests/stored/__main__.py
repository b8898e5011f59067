"""Store the models of a new format: ``python -m tests.stored``."""

import lzma
import pickle
from pathlib import Path

from skmodular._utils.stored import FORMAT
from tests.catalog import ESTIMATORS, data_for, is_all_ours


def record(estimator):
    X, y = data_for(estimator, 40)
    estimator.fit(X, y)
    return estimator, X[:5], estimator.predict(X[:5]), estimator.transform(X[:5])


if __name__ == "__main__":
    # Mode "x": the models of a format that has been released are never replaced.
    with lzma.open(Path(__file__).parent / f"format_{FORMAT}.pickle.xz", "x") as file:
        pickle.dump(list(map(record, filter(is_all_ours, ESTIMATORS))), file)
