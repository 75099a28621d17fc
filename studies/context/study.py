"""Runs the context study, from labelled history to its results."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from features.encoding import Encoder
from features.table import FeatureTable
from policies.forest import Forest
from records.profile import Profile
from records.progress import Progress, quietly
from retrain.behaviour.analysts import ALGORITHMS
from retrain.training import hard_targets
from studies.context.classifiers import fit_masked, fit_per_subset, oversampled
from studies.context.design import SUBSETS, Design
from studies.context.findings import Findings
from studies.context.learning import learn_subset
from studies.context.page import context_page
from studies.context.sampling import draw_sample
from studies.context.teaming import Masks, Truth, masks_of
from studies.significance import Row
from studies.units import Units, fingerprint, seed_for


def run_context_study(
    profile: Profile,
    table: FeatureTable,
    labels: Sequence[str],
    design: Design,
    out: Path,
    *,
    subsets: int = SUBSETS,
    classifiers: int | None = None,
    jobs: int | None = 1,
    progress: Progress = quietly,
) -> Row:
    """`profile` is the variant's. `classifiers` limits the per-subset ones to the commonest sets of groups.

    A later run may ask for more `subsets` or `classifiers`, and builds on this one.
    """
    targets, classes = hard_targets(profile, labels)
    truth = targets.argmax(axis=1)
    sample = draw_sample(table, truth, design)
    x = Encoder.fit(table.take(sample.classifier)).encode(table)
    units = Units(out, asdict(design) | fingerprint(profile, x, truth), jobs, progress)
    training = profile, x[sample.classifier], targets[sample.classifier]

    fitted = units.run("Fitting the masked classifier", {"masked": partial(fit_masked, *training, design.seed)})
    forest = Forest.from_bytes(fitted["masked"]["forest"].tobytes())
    work = {
        f"subset-{n}": partial(learn_subset, profile, forest, x[rows], targets[rows], x[sample.new[n]], design, n)
        for n, rows in enumerate(sample.historical.reshape(SUBSETS, -1)[:subsets])
    }
    learned = units.run("Training analysts and assistants", work).values()

    new = sample.new[:subsets].ravel()

    def classify(opened: Masks) -> NDArray[np.floating]:
        rows = np.broadcast_to(new, opened.shape).ravel()
        return forest.probabilities(x[rows], opened.ravel()).reshape(*opened.shape, -1)

    findings = Findings(
        Truth(truth[new], np.isin(classes, profile.label.benign), subsets),
        classify,
        np.concatenate([subset["analysts"] for subset in learned], axis=-2),
        masks_of(np.concatenate([subset["assistants"] for subset in learned], axis=-2)),
        seed_for(design.seed, "teaming"),
    )
    wanted = findings.wanted()
    masks = wanted[:classifiers]
    counts = oversampled(truth[sample.classifier], design.classifier_rows, design.seed)
    work = {f"groups-{mask}": partial(fit_per_subset, *training, counts, mask, x[sample.new.ravel()]) for mask in masks}
    fitted = units.run("Fitting per-subset classifiers", work)
    dedicated = {mask: unit["probabilities"][: len(new)] for mask, unit in zip(masks, fitted.values(), strict=True)}

    steps, groups = np.hstack([subset["steps"] for subset in learned]), list(profile.groups)
    results = {
        "study": "context",
        "profile": profile.name,
        "design": asdict(design) | {"subsets": subsets, "classifiers": len(masks)},
        "sample": {
            "rows": len(table),
            "classifier_rows": len(sample.classifier),
            "historical": len(np.unique(sample.historical[:subsets])),
            "new": len(new),
            "seen": sample.seen,
            "sets_of_groups": len(wanted),
            "features": list(profile.features),
        },
        "training": [
            {"who": name.upper(), "steps": float(np.median(own)), "most_steps": int(own.max())}
            for name, own in zip(ALGORITHMS, steps, strict=True)
        ],
        "alone": findings.alone(),
        "pairs": findings.pairs(),
        "teaming": findings.teaming(),
        "classes": findings.by_class(classes),
        "context_use": findings.context_use(groups),
        "hurried": findings.hurried(),
        "classifiers": findings.classifiers(dedicated, groups),
        "replay": findings.replay(dedicated),
    }
    context_page(results, units.cpu_seconds).write(out, results)
    return results
