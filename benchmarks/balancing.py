"""Whether the classifier should weigh classes equally, as the ContextBuddy paper's does.

python -m benchmarks.balancing

The rows are those of the leak-free context study. Its historical alerts are the test: no classifier fits them, and
unlike its 1,000 new alerts they hold enough of the rare classes.
"""

import numpy as np
from sklearn.metrics import f1_score, log_loss

from benchmarks.plans import DATA
from connectors.files import read_file
from features.encoding import Encoder
from features.parsing import AlertParser
from features.stages import Feed
from nextlook.terminal import report_dead
from records.profile_files import load_profile
from retrain.history import read_history
from retrain.training import hard_targets
from retrain.trees.classifier import fit_classifier
from studies.context.classifiers import fit_per_subset, oversampled
from studies.context.design import Design
from studies.context.sampling import draw_sample, variant_profile

FILES = {"unsw": "unsw/raw-mixed.csv.gz", "rt-iot2022": "hikari/rt-iot2022.csv.gz"}


def measure(name):
    profile, design = variant_profile(load_profile(name), "leak-free"), Design()
    history = read_history(Feed(profile, AlertParser(profile)), read_file(DATA / FILES[name], profile), report_dead)
    targets, classes = hard_targets(profile, history.labels)
    labels, benign = targets.argmax(axis=1), np.isin(classes, profile.label.benign)
    sample = draw_sample(history.table, labels, design)
    train, test = sample.classifier, np.unique(sample.historical)
    x, truth = Encoder.fit(history.table.take(train)).encode(history.table), labels[test]

    def report(title, probabilities):
        said, loss = probabilities.argmax(axis=1), log_loss(truth, probabilities, labels=range(len(classes)))
        errors = np.mean(benign[truth] & ~benign[said]), np.mean(~benign[truth] & benign[said])
        macro = f1_score(truth, said, average="macro")
        print(f"{title:28}{np.mean(said == truth):9.2%}{macro:9.3f}{errors[0]:9.2%}{errors[1]:9.2%}{loss:9.3f}")

    print(f"{f'{name}, {len(test):,} alerts':28} accuracy macro-F1  false +  false - log-loss")
    equal = 1 / np.bincount(labels[train])[labels[train]]
    for title, weights in (("masked, as in service", None), ("masked, equal classes", equal)):
        forest = fit_classifier(profile, x[train], targets[train], weights=weights)
        report(title, forest.probabilities(x[test], np.full(len(test), forest.everything)))
    counts = oversampled(labels[train], design.classifier_rows, design.seed)
    paper = fit_per_subset(profile, x[train], targets[train], counts, forest.everything, x[test])
    report("the paper's", paper["probabilities"])


if __name__ == "__main__":
    for name in FILES:
        measure(name)
