"""The labelling study's report."""

from collections.abc import Mapping

from studies.labelling.findings import EVERY_LEARNER
from studies.labelling.queries import MOST_POOLED, ROUND, STRATEGIES
from studies.labelling.sets import BATCH
from studies.labelling.teams import FORMS, PRELABELLED, ROUNDS
from studies.report.page import Columns, Page, cost
from studies.report.plots import dots, lines
from studies.significance import Row

_COLUMNS: Columns = {
    "learner": ("Classifier", ""),
    "team": ("Team", ""),
    "batches": ("Batches", ""),
    "who": ("This", ""),
    "against": ("Against", ""),
    "gain": ("Difference, points", "+.2f"),
    "p": ("Wilcoxon p", ".2g"),
    "effect": ("Cohen's d", "+.2f"),
    "found": ("Positives found", ".1f"),
    "per_verdict": ("For each verdict", ".2f"),
    "auprc": ("AUPRC", ".3f"),
    "lowest": ("Worst split", ".3f"),
    "highest": ("Best split", ".3f"),
} | {name: (name, ".3f") for name in (*STRATEGIES, *FORMS)}


def summary(results: Row) -> str:
    tests = {data["name"]: data["strategies"]["tests"][0] for data in results["sets"]}
    gains = "; ".join(f"{test['gain']:+.2f} on {name} (p = {test['p']:.2g})" for name, test in tests.items())
    return (
        f"EDIG against RBM, in points of F1 over all rounds and classifiers: {gains}. The paper found them comparable "
        "in simulation, and EDIG about 10% ahead with people, on private mail."
    )


def labelling_page(results: Row, cpu_seconds: Mapping[str, float]) -> Page:
    design, page = results["design"], Page("Labelling study", _COLUMNS)
    page.text(summary(results))
    page.text(
        f"This repeats sections 3 and 4.2 of the EDIG paper with simulated analysts and seed {design['seed']}. Figures "
        f"are means over {design['splits']} half splits. Tests pair the splits, are two-sided, and have Bonferroni's "
        "correction within each table. Splits share their rows, so a p-value speaks for that set alone."
    )
    for data in results["sets"]:
        page.heading(f"{data['name']}: {data['rows']:,} distinct rows, {data['positive']:.0%} positive")
        for key, section in (("curves", _curves), ("strategies", _strategies), ("teams", _teams)):
            if key in data:
                section(page, data[key])
    page.text(cost(cpu_seconds))
    return page


def _curves(page: Page, found: Row) -> None:
    page.heading("What to expect from the service", 3)
    page.text(
        f"From no labels, in batches of {BATCH}, with the service's own classifier retrained after each. Every "
        f"verdict is the set's own label. With the whole pool labelled, AUPRC would be {found['ceiling']:.3f}. "
        "Features that come from earlier verdicts are computed from all of history, which flatters these curves."
    )
    page.figures(
        lines("Positives found", "Verdicts", found["verdicts"], found["found"]),
        lines("AUPRC on the other half", "Verdicts", found["verdicts"], found["auprc"]),
    )
    page.table(found["last"])


def _strategies(page: Page, found: Row) -> None:
    curves, tests = dict(found["curves"]), found["tests"]
    page.heading("Strategies", 3)
    page.text(
        f"{ROUND} true labels a round, from a pool of at most {MOST_POOLED}. EDIG and RBM rank the whole pool, as in "
        "the paper. Default is the service's mix, which spends places on finding positives. F1 is the positive "
        "class's where there are two, and else macro-F1. The tables average it over the rounds."
    )
    page.figures(*(lines(f"F1, {name}", "Labels", found["labels"], series) for name, series in curves.items()))
    page.table(found["means"])
    page.table([test for test in tests if test["learner"] == EVERY_LEARNER])
    page.table([test for test in tests if test["learner"] != EVERY_LEARNER], folded="Tests for each classifier")


def _teams(page: Page, found: Row) -> None:
    rows = found["means"]
    page.heading("Teams and labels", 3)
    page.text(
        f"LightGBM starts from up to {PRELABELLED} true labels, at an AUPRC of {found['before']:.3f}, and each team "
        f"adds {ROUNDS} batches of {BATCH}. A skilled analyst is wrong on one event in ten, and then usually less "
        "sure. An overconfident one is wrong on three in ten, and always sure. Errors are independent, which favours "
        "groups. Graded labels are the paper's equation 1, and soft ones the service's."
    )
    page.figures(dots("AUPRC", [row["team"] for row in rows], page.series(rows, *FORMS)))
    page.table(rows)
    page.table(found["form_tests"], folded="Tests between forms of label, over all teams")
    page.table(found["team_tests"], folded="Tests between teams, with binary labels")
