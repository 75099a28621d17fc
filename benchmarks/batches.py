"""What 160 verdicts buy under each strategy, and what guessing analysts cost, in a pool with 0.5% positives.

python -m benchmarks.batches [mail] [unsw-raw] [unsw-partition] [--seeds 10] [--first-seed 0]

The defaults were chosen on seeds from 101 up. benchmarks/batch_speed.py times a batch.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from connectors.files import read_file
from features.parsing import AlertParser
from features.stages import Feed
from nextlook.terminal import report_dead
from policies.labelling.mixes import MIXES, parse_mix
from records.profile_files import load_profile
from retrain.history import read_history
from studies.labelling.campaign import Campaign, auprc, label_everything
from studies.labelling.labellers import careful, guessing
from studies.labelling.tasks import Corpus, split_by, thinned
from studies.mail_features import labelled_mail

DATA = Path(__file__).parents[2] / "shared" / "data" / "unsw"
FILES = {"unsw-raw": "raw-mixed.csv.gz", "unsw-partition": "partition-82k.csv.gz"}
RATE, EMAILS, BATCH, ROUNDS, TEAM_ROUNDS = 0.005, 60_000, 20, 8, 3
STRATEGIES = ("default", "14/3/3", "edig", "rbm", "uncertainty", "riskiest", "random")
TEAM = {"a": careful, "b": guessing, "c": careful, "d": guessing, "e": careful}


def tasks(name, first_seed):
    """What makes each seed's task."""
    if name == "mail":
        mail = labelled_mail(EMAILS, seed=first_seed, rate=RATE)
        truth = np.not_equal(mail.labels, "normal").astype(np.intp)
        corpus = Corpus(mail.profile, mail.table, ("normal", "anomalous"), truth, mail.novelty)
        return partial(split_by, corpus, mail.senders)
    profile = load_profile("unsw")
    history = read_history(Feed(profile, AlertParser(profile)), read_file(DATA / FILES[name], profile), report_dead)
    truth = np.not_equal(history.labels, "Normal").astype(np.intp)
    corpus = Corpus(profile, history.table, ("Normal", "attack"), truth, np.full(len(truth), np.nan))
    return partial(thinned, corpus, RATE)


def alone(task, seed, strategy, *, cold=False):
    campaign = Campaign(task, seed)
    if not cold:
        campaign.start_from(200, positives=3)
    for number in range(1, ROUNDS + 1):
        campaign.give_batch("analyst", careful, parse_mix(strategy), BATCH)
        if strategy != "random" or number == ROUNDS:  # a random draw never asks the model
            campaign.retrain()
    return campaign.found, auprc(task, campaign.predict)


def together(task, seed):
    """AUPRC from one team's verdicts: with estimated weights, from the careful analysts alone, and unweighted."""
    campaign = Campaign(task, seed)
    campaign.start_from(200, positives=3)
    for _ in range(TEAM_ROUNDS):
        for name, labeller in TEAM.items():
            campaign.give_batch(name, labeller, MIXES["default"], BATCH, checks=True)
        campaign.retrain()
    good = {name: float(labeller is careful) for name, labeller in TEAM.items()}
    models = campaign.predict, campaign.model(good), campaign.model(dict.fromkeys(TEAM, 1.0))
    return [auprc(task, model) for model in models]


def mean(values, digits):
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"


def measure(name, seeds):
    say = partial(print, flush=True)
    seeded = dict(zip(seeds, map(tasks(name, seeds[0]), seeds), strict=True))
    pool = np.mean([(len(task.pool), task.corpus.positive[task.pool].sum()) for task in seeded.values()], axis=0)
    everything = [auprc(task, label_everything(task, seed)) for seed, task in seeded.items()]
    say(f"\n{name}: pools of about {pool[0]:,.0f} with {pool[1]:.0f} positives; means ± standard errors")
    say(f"{'labelling everything':32}AUPRC {mean(everything, 3)}")
    runs = [(strategy, False) for strategy in STRATEGIES] + [("default", True), ("random", True)]
    for strategy, cold in runs:
        found, areas = np.transpose([alone(task, seed, strategy, cold=cold) for seed, task in seeded.items()])
        say(
            f"{strategy + (', from no labels' if cold else ''):32}AUPRC {mean(areas, 3)}, "
            f"{areas.mean() / np.mean(everything):4.0%} of that; found {mean(found, 1)}, fewest {found.min():.0f}"
        )
    weighted, good, unweighted = np.transpose([together(task, seed) for seed, task in seeded.items()])
    say(
        f"{'two of five guessing':32}AUPRC weighted {mean(weighted, 3)}, the careful three alone {mean(good, 3)} "
        f"(gap {mean(good - weighted, 3)}), unweighted {mean(unweighted, 3)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["mail", *FILES])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.names:
        measure(name, range(options.first_seed, options.first_seed + options.seeds))


if __name__ == "__main__":
    main()
