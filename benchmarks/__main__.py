"""Measure skmodular beside its peers."""

import argparse
import os
import sys
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from . import (
    artmap,
    assurances,
    cluster,
    clustering,
    committee,
    confidence,
    constructive,
    engine,
    export,
    flexmix,
    forecasting,
    intervals,
    maps,
    methods,
    resonance,
    scale,
    startup,
    supervised,
    survey,
)
from .tables import CLASSIFICATION, REGRESSION, built_in, read_folder

PARTS = {
    "regression": lambda tables, seeds: supervised.compare(REGRESSION, tables, seeds),
    "classification": lambda tables, seeds: supervised.compare(
        CLASSIFICATION, tables, seeds
    ),
    "committee": committee.settings,
    "engine": engine.against_mlp,
    "spirals": lambda tables, seeds: constructive.spirals_and_parity(),
    "intervals": intervals.coverage,
    "pinball": intervals.against_catboost,
    "domain": assurances.domain,
    "contributions": lambda tables, seeds: assurances.contributions(seeds),
    "monotone": assurances.monotone,
    "forecast": lambda tables, seeds: forecasting.against_features_by_hand(seeds),
    "survey": lambda tables, seeds: survey.run(),
    "em": lambda tables, seeds: flexmix.compare(tables, seeds[0]),
    "confidence": lambda tables, seeds: confidence.coverage(),
    "counts": lambda tables, seeds: flexmix.counts(tables, seeds[0]),
    "pairwise": constructive.pairwise,
    "art": lambda tables, seeds: clustering.fuzzy_art(),
    "clusters": resonance.real_clusters,
    "art_variants": lambda tables, seeds: resonance.variants(),
    "noisy_labels": lambda tables, seeds: resonance.noisy_labels(),
    "art1": lambda tables, seeds: clustering.binary_art(),
    "artmap": lambda tables, seeds: artmap.compare(tables),
    "bootstrap": lambda tables, seeds: clustering.unequal_clusters(),
    "maps": lambda tables, seeds: maps.compare(tables),
    "large_map": lambda tables, seeds: maps.large_map(),
    "tiles": lambda tables, seeds: maps.bump_and_mackey_glass(seeds),
    "entropy": lambda tables, seeds: clustering.maximum_entropy(),
    "onnx": lambda tables, seeds: export.one_row(),
    "step": lambda tables, seeds: engine.share_of_peak(),
    "predict": lambda tables, seeds: methods.predict_against_mlp(),
    "methods": lambda tables, seeds: methods.every_method(),
    "million": lambda tables, seeds: scale.million_rows(),
    "n_jobs": lambda tables, seeds: scale.second_core(),
    "import": lambda tables, seeds: startup.importing(),
    "cold": lambda tables, seeds: startup.cold_fits(),
    "interrupt": lambda tables, seeds: startup.interruption(),
    "dask": lambda tables, seeds: cluster.against_memory(seeds),
    "beyond_memory": lambda tables, seeds: cluster.beyond_memory(),
}

# These force an old OpenBLAS kernel, and are read when NumPy is first imported.
SLOW_BLAS = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder of CSV tables with the target last; in reg/ and clf/, or else "
        "told apart by their targets (default: bundled and generated data)",
    )
    parser.add_argument(
        "--fingerprints",
        type=Path,
        metavar="FILE",
        help="an .npz file whose array 'packed' holds rows of packed bits, for ART-1",
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    if SLOW_BLAS & os.environ.keys():
        environment = {k: v for k, v in os.environ.items() if k not in SLOW_BLAS}
        os.execve(sys.executable, sys.orig_argv, environment)

    tables = list(read_folder(arguments.data) if arguments.data else built_in())
    if not tables:
        parser.error(f"there is no .csv or .csv.gz file below {arguments.data}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for part in arguments.only:
            PARTS[part](tables, arguments.seeds)
        if arguments.fingerprints:
            resonance.fingerprints(arguments.fingerprints)


if __name__ == "__main__":
    main()
