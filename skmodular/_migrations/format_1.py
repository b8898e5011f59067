"""From format 1 to format 2, which added the encoder and the roles of nodes."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from .._data import NUMBER_COLUMN, Encoder, Scaling, Schema, affine_encoder
from .._engine import FEATURES, INPUT, READOUT
from .._numerics import Spheres
from .._utils import State, migration
from ..art import ARTClusterer, ARTMAPClassifier
from ..cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from ..entropy import MaxEntropyClusterer
from ..experts import (
    MixtureOfExperts,
    MixtureOfExpertsClassifier,
    PairwiseModuleClassifier,
)
from ..hybrid import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    RBFNetClassifier,
    RBFNetRegressor,
    SplineNetRegressor,
)
from ..kohonen import KohonenMap
from ..modules import Network, Standardize
from ..network import (
    LVQClassifier,
    ModularNetworkClassifier,
    ModularNetworkClusterer,
    ModularNetworkRegressor,
)


@migration(Network, 1)
def _add_roles(state: State) -> None:
    state["roles"] = None


@migration(KohonenMap, 1)
def _map_encoder(state: State) -> None:
    if _is_fitted(state):
        scaling = Scaling(state.pop("_mean"), state.pop("_scale"))
        state["encoder_"] = _encoder(state, scaling, takes_gaps=True)
        state["_metric_name"], state["_factors"] = (
            "euclidean",
            np.ones(len(scaling.mean)),
        )
        # The centres stand in for the rows, which are gone.
        hits = np.outer(state["_hits"], state["_factors"])
        state["_sums"] = np.array(
            [hits * state["cluster_centers_"] / state["encoder_"].unit, hits]
        )
        del state["_n_features_out"]


@migration(MaxEntropyClusterer, 1)
def _entropy_encoder(state: State) -> None:
    if _is_fitted(state):
        spheres = Spheres(
            *itemgetter("cluster_centers_", "cluster_shares_", "cluster_radii_")(state)
        )
        state["encoder_"] = _encoder(state, spheres.frame)
        state["_prices"] = np.zeros(len(spheres.centers))
        del state["_n_features_out"]


@migration(ARTClusterer, 1)
def _art_encoder(state: State) -> None:
    if _is_fitted(state):
        state["encoder_"] = _encoder(state, _art_scaling(state, state["_variant_name"]))
        count = state.pop("_n_features_out")
        state["category_labels_"], state["category_vigilance_"] = (
            np.arange(count),
            state["vigilance_"],
        )
        state["_history"] = np.zeros(count, np.intp), state.pop("_totals"), 0, count


@migration(ARTMAPClassifier, 1)
def _artmap_encoder(state: State) -> None:
    if _is_fitted(state):
        state["encoder_"] = _encoder(state, _art_scaling(state, "fuzzy"))
        state["encoder_"] = replace(
            state["encoder_"],
            marginals=np.linspace(state["bounds_"][0], state["bounds_"][1], 32),
        )
        # The boxes' centres stand in for the rows, which are gone.
        templates, _, counts = state["_voters"][0]
        lower, complement = np.split(templates, 2, axis=1)
        powers = ((lower + 1 - complement) / 2)[:, None] ** np.arange(3)[:, None]
        state["_moments"] = np.tensordot(counts.T, powers, axes=1)
        state["_variant_name"], state["_pooling"] = "fuzzy", None


def _network_encoder_and_roles(
    state: State, takes_gaps: bool = False, **roles: str
) -> None:
    if not _is_fitted(state):
        return
    graph = state["network_"].to_graph()
    if "n_experts_" in state:
        state["_inference"] = {}
        if "n_outputs_" in state:
            state["_needs_exposure"] = False
    if "_transform_node" in state:
        roles[FEATURES] = state.pop("_transform_node")
    if not state.pop("_is_calibrated", True):
        roles["calibration"] = graph[graph.output].inputs[0]
    if state.pop("_highest_wins", False):
        roles["memberships"] = graph.output
    for derived_now in "_is_seen", "_sign", "_total_weight":
        state.pop(derived_now, None)
    scaling = Scaling.identity(state["n_features_in_"])
    for step in graph.steps:
        if isinstance(step.module, Standardize) and step.inputs == (INPUT,):
            scaling = Scaling(**graph.weights[step.owner])
            break
    state["encoder_"] = _encoder(state, scaling, takes_gaps)
    state["network_"] = Network.from_graph(graph.with_roles(**roles))


_NETWORKS: list[tuple[tuple[type, ...], dict[str, Any]]] = [
    (
        (CascadeCorrelationClassifier, CascadeCorrelationRegressor),
        {FEATURES: "cascade", READOUT: "readout"},
    ),
    (
        (CounterpropagationClassifier, CounterpropagationRegressor),
        {FEATURES: "winner", READOUT: "readout", "takes_gaps": True},
    ),
    ((RBFNetClassifier, RBFNetRegressor), {FEATURES: "basis", READOUT: "readout"}),
    ((SplineNetRegressor,), {FEATURES: "tiles", READOUT: "readout"}),
    ((PairwiseModuleClassifier,), {FEATURES: "pairs", READOUT: "readout"}),
    ((MixtureOfExperts, MixtureOfExpertsClassifier), {FEATURES: "gate"}),
    ((LVQClassifier, ModularNetworkClassifier), {}),
    ((ModularNetworkClusterer, ModularNetworkRegressor), {}),
]
for kinds, options in _NETWORKS:
    for kind in kinds:
        migration(kind, 1)(partial(_network_encoder_and_roles, **options))


def _is_fitted(state: State) -> bool:
    return "n_features_in_" in state


def _encoder(state: State, scaling: Scaling, takes_gaps: bool = False) -> Encoder:
    names = list(state.get("feature_names_in_", [])) or None
    kinds = [NUMBER_COLUMN] * state["n_features_in_"]
    if "cluster_centers_" in state:
        state["_center_points"] = state["cluster_centers_"]
    if "domain_radius_" in state:
        state["_gap_limit"], state["_scatter"] = (
            1.0,
            state["_mass"] * state["domain_radius_"] ** 2 / 4,
        )
    return affine_encoder(Schema(kinds, names, takes_gaps=takes_gaps), scaling)


def _art_scaling(state: State, variant: str) -> Scaling:
    if variant == "art1":
        return Scaling.identity(state["n_features_in_"])
    lower, upper = state["bounds_"]
    if variant == "fuzzy":
        return Scaling(lower, upper - lower)
    return Scaling(0 * lower, np.abs(state["bounds_"]).max(axis=0))
