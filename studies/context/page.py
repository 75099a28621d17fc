"""The context study's report."""

from collections.abc import Mapping

from studies.context.design import ANALYSTS
from studies.context.teaming import ALONE, ALWAYS
from studies.report.page import Columns, Page, cost
from studies.report.plots import by_column, dots, lines
from studies.significance import Row

_COLUMNS: Columns = {
    "who": ("Who", ""),
    "against": ("Against", ""),
    "analysts": ("Analysts", ""),
    "strategy": ("Strategy", ""),
    "class": ("Class", ""),
    "group": ("Group", ""),
    "context": ("Open groups", ""),
    "classifier": ("Classifier", ""),
    "alerts": ("Alerts", ","),
    "steps": ("Median steps", ",.0f"),
    "most_steps": ("Most steps", ","),
    "f1": ("Weighted F1", ".4f"),
    "accuracy": ("Accuracy", ".2%"),
    "false_positives": ("False positives", ".2%"),
    "false_negatives": ("False negatives", ".2%"),
    "confidence": ("Confidence", ".2%"),
    "groups": ("Groups opened", ".2f"),
    "adopted": ("Suggestions adopted", ".1%"),
    "f1_gain": ("F1 gain, points", "+.2f"),
    "corrected": ("Answers corrected", ","),
    "reversed": ("Right answers reversed", ","),
    "accuracy_p": ("McNemar p", ".2g"),
    "accuracy_g": ("Cohen's g", "+.2f"),
    "subsets_p": ("Wilcoxon p, F1 by subset", ".2g"),
    "confidence_gain": ("Confidence gain, points", "+.2f"),
    "confidence_p": ("Wilcoxon p, confidence", ".2g"),
    "confidence_d": ("Cohen's d", "+.2f"),
    "f1_alone": ("F1 alone", ".4f"),
    "f1_helped": ("F1 with the assistant", ".4f"),
    "f1_all_context": ("F1 with all context", ".4f"),
    "opened": ("Opened by analysts", ".1%"),
    "suggested": ("Suggested", ".1%"),
    "added": ("Added by a suggestion", ".1%"),
    "limit": ("Most groups", "d"),
    "covered": ("Answers covered", ".0%"),
    "f1_masked": ("Weighted F1, masked", ".4f"),
    "f1_per_subset": ("Weighted F1, per subset", ".4f"),
    "macro_masked": ("Macro-F1, masked", ".3f"),
    "macro_per_subset": ("Macro-F1, per subset", ".3f"),
}
_SCORES = ("f1", "false_positives", "false_negatives", "confidence", "groups")
_TESTS = ("f1_gain", "corrected", "reversed", "accuracy_p", "accuracy_g", "subsets_p")
_CONFIDENCE = ("confidence_gain", "confidence_p", "confidence_d")


def summary(results: Row) -> str:
    alone, helped = (next(row for row in results["teaming"] if row["strategy"] == name) for name in (ALONE, ALWAYS))
    return (
        f"Simulated analysts alone opened {alone['groups']:.1f} of {len(results['context_use'])} groups and reached a "
        f"weighted F1 of {alone['f1']:.4f}. Always considering the assistant's suggestion gave {helped['f1']:.4f} "
        f"({helped['f1_gain']:+.2f} points; McNemar p = {helped['accuracy_p']:.2g}). "
        "The paper reports +9% on UNSW-NB15 and +2.5% on HIKARI-2021."
    )


def context_page(results: Row, cpu_seconds: Mapping[str, float]) -> Page:
    design, sample = results["design"], results["sample"]
    page = Page(f"Context study: {results['profile']}, {design['variant']} variant", _COLUMNS)
    page.text(summary(results))
    page.text(
        f"This repeats the simulation of the ContextBuddy paper (sections V and VI) with seed {design['seed']}. "
        f"Stratified subsets: {design['subsets']}, each of {design['historical']:,} historical and {design['new']} new "
        f"alerts, with {ANALYSTS} analysts for each algorithm. They hold {sample['historical']:,} different historical "
        f"alerts. The classifier learned {len(sample['features'])} features from {sample['classifier_rows']:,} other "
        f"rows. Of the new alerts, {sample['seen']:.1%} have a copy among the rest. Analysts learned by the "
        f"{design['reward']}'s reward, and adversarial imitation ran for {design['imitation_steps']:,} steps."
    )
    page.text(
        "False positives and negatives are shares of all answers. Every p-value is two-sided and has Bonferroni's "
        "correction for its family of comparisons. McNemar's test and the test on confidence pool all analysts' "
        "answers to the same alerts, as the paper does, which overstates the evidence. The test by subset does not."
    )
    for section in (_teaming, _alone, _context, _classifiers):
        section(page, results)
    page.text(cost(cpu_seconds))
    return page


def _teaming(page: Page, results: Row) -> None:
    rows, classes = results["teaming"], results["classes"]
    page.heading("Analysts with the assistant")
    page.text("The assistant is GAIL from all analysts. A suggestion is adopted only if it raises confidence.")
    strategies = list(dict.fromkeys(row["strategy"] for row in rows))
    page.figures(
        dots("Weighted F1 by strategy", strategies, by_column(rows, "analysts", "f1")),
        dots("F1 by class", [row["class"] for row in classes], page.series(classes, "f1_alone", "f1_helped")),
    )
    pooled, apart = rows[: len(strategies)], rows[len(strategies) :]
    page.table(pooled, "strategy", *_SCORES, "adopted")
    page.table(pooled[1:], "strategy", *_TESTS, *_CONFIDENCE)
    page.table(apart, "analysts", "strategy", *_SCORES, "adopted", *_TESTS, *_CONFIDENCE, folded="By algorithm")
    page.table(classes, folded="By class")


def _alone(page: Page, results: Row) -> None:
    rows = results["alone"]
    page.heading("Analysts and assistants on their own")
    page.text("A plan that has passed Nextlook's check gives the same answers as all context.")
    names = [row["who"] for row in rows]
    page.figures(*(dots(_COLUMNS[key][0], names, page.series(rows, key)) for key in ("f1", "groups")))
    page.table(rows)
    page.table(results["pairs"], folded="Tests between them")
    page.table(results["training"], folded="The analysts' training")


def _context(page: Page, results: Row) -> None:
    use, hurried = results["context_use"], results["hurried"]
    page.heading("Context use")
    page.text(
        "An assistant can add only what an analyst left closed. The second plot is not in the paper: it cuts the same "
        "analysts short after a number of groups, and so shows how much they must leave out for a given gain."
    )
    limits = [row["limit"] for row in hurried]
    page.figures(
        dots("Share of alerts", [row["group"] for row in use], page.series(use, "opened", "suggested", "added")),
        lines("Analysts cut short", "Most groups opened", limits, page.series(hurried, "f1_alone", "f1_helped")),
    )
    page.table(use, folded="By group")
    page.table(hurried, folded="Analysts cut short")


def _classifiers(page: Page, results: Row) -> None:
    rows, design = results["classifiers"], results["design"]
    page.heading("One masked classifier, or one for each set of groups")
    page.text(
        f"Everything above uses Nextlook's masked classifier. The paper fits XGBoost anew for each set of groups, on "
        f"classes oversampled to equal size, here {design['classifier_rows']:,} rows in all. The study called for "
        f"{results['sample']['sets_of_groups']} sets, and {len(rows)} were fitted: no context, all context, and then "
        "the commonest. Each is measured on all new alerts."
    )
    page.table(rows[:10])
    if rows[10:]:
        page.table(rows[10:], folded="The other sets")
    if results["replay"]:
        page.text("The same plans under each classifier, on the answers whose sets of groups were fitted:")
        page.table(results["replay"])
