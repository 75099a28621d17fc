"""What fitting the classifier costs, from a first batch of labels to the size of HIKARI-2021, on simulated rows.

python -m benchmarks.classifier
"""

import resource
import time

import numpy as np

from records.profile_files import load_profile
from retrain.trees.classifier import fit_classifier

HIKARI_SIZES = (347_431, 170_151, 23_388, 5884, 5145, 3279)


def measure(profile, sizes):
    """Each class has one feature that is shifted, and the rest is noise."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(0).standard_normal((len(labels), len(profile.features)), dtype=np.float32)
    x[np.arange(len(x)), labels * 7] += 3
    x[:, [feature.type == "category" for feature in profile.features.values()]] = 1
    started = time.process_time()
    forest = fit_classifier(profile, x, np.eye(len(sizes), dtype=np.float32)[labels])
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{len(x):7,} rows: {seconds:6.2f} CPU-s, {len(forest.nodes):6,} nodes, {peak:.0f} MB"


def main():
    hikari = load_profile("hikari")
    measure(hikari, (17, 3))  # imports and compiles
    for sizes in ((17, 3), (380, 20), HIKARI_SIZES):
        print(measure(hikari, sizes), flush=True)


if __name__ == "__main__":
    main()
