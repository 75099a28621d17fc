"""The two variants' features, and which rows train the classifier, teach the analysts and test them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from features.table import FeatureTable
from records.errors import NextlookError
from records.profile import Profile
from retrain.splits import fingerprints
from studies.context.design import ANALYSTS, QUICK, SUBSETS, Design, Variant

Rows = NDArray[np.intp]

MOST_GROUPS = 12
"""Probabilities are kept for every set of groups."""
_PORTS = ("dsport", "responp", "destination_port")
_BESIDE_PORT: dict[str, dict[str, object]] = {
    "dsport": {"sport": {}, "stime": {}, "ltime": {}},
    "responp": {"originp": {"from": ["originp", "id.orig_p"]}},
}
"""What tables IV and V of the paper list beside the destination port, and the built-in profiles leave out."""


def variant_profile(profile: Profile, variant: Variant) -> Profile:
    """With the paper's source ports and times, or else without even the destination port."""
    content = profile.model_dump(mode="json")
    for features in (content["initial"], *(group["features"] for group in content["groups"].values())):
        for port in [name for name in _PORTS if name in features]:
            if variant == "paper":
                features |= {name: f for name, f in _BESIDE_PORT.get(port, {}).items() if name not in profile.features}
            else:
                del features[port]
    content["groups"] = {name: group for name, group in content["groups"].items() if group["features"]}
    if not content["initial"] or not 1 <= len(content["groups"]) <= MOST_GROUPS:
        raise NextlookError(
            f"the profile {profile.name} has {len(content['initial'])} initial features and {len(content['groups'])} "
            f"context groups: the {variant} study needs at least one feature, and from 1 to {MOST_GROUPS} groups"
        )
    return Profile.model_validate(content)


@dataclass(frozen=True, slots=True)
class Sample:
    classifier: Rows
    historical: Rows
    """(subsets, analysts, alerts) Subsets share some if the file is too small for ten that are apart."""
    new: Rows
    """(subsets, alerts) No row occurs twice, here or in another part."""
    seen: float
    """The share of the new alerts that have a copy among the other parts' rows."""


def draw_sample(table: FeatureTable, labels: Rows, design: Design) -> Sample:
    """Every part has the classes in the same shares. The classifier gets at least half of the rows."""
    random, values = np.random.default_rng(design.seed), fingerprints(table)
    rows = random.permutation(len(labels))
    if design.variant == "leak-free":
        rows = rows[np.sort(np.unique(values[rows], return_index=True)[1])]
    tested = SUBSETS * design.new
    if len(rows) < (needed := 2 * (tested + design.historical)):
        kind = "distinct labelled" if design.variant == "leak-free" else "labelled"
        fix = "give it more" if design.historical <= QUICK.historical else "give it more, or try --quick"
        raise NextlookError(f"the file has {len(rows):,} {kind} rows, and the study needs {needed:,}: {fix}")
    alerts = min(len(rows) // 2, tested + SUBSETS * design.historical)
    new, historical, rest = np.split(stratified(rows, labels[rows], random), [tested, alerts])
    rest = rest[: design.classifier_rows]
    if len(np.unique(labels[rest])) < 2:
        raise NextlookError("the study needs at least two classes with several rows each: check the file's labels")
    return Sample(
        classifier=rest,
        historical=np.resize(historical, (SUBSETS, ANALYSTS, design.historical // ANALYSTS)),
        new=new.reshape(SUBSETS, design.new),
        seen=float(np.isin(values[new], values[np.concatenate([historical, rest])]).mean()),
    )


def stratified(rows: Rows, labels: Rows, random: np.random.Generator) -> Rows:
    """The rows with each class spread evenly among them, so that any stretch is a stratified sample."""
    places = np.empty(len(rows))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        places[members] = (np.arange(len(members)) + random.random()) / len(members)
    return rows[np.argsort(places, kind="stable")]
