"""Prints a training report."""

from rich import box
from rich.console import Console
from rich.table import Table

from records.report import Evaluation, Method, Report


def print_report(report: Report, console: Console) -> None:
    def say(text: str) -> None:
        console.print(text, markup=False, highlight=False)

    say(f"Trained on {report.rows:,} labelled rows in {len(report.classes)} classes.")
    if report.method != "fixed":
        real = f"{report.traces:,} real traces, and " if report.traces else ""
        say(f"The {report.method.upper()} policy imitates {real}simulated analysts on {report.policy_rows:,} rows.")
    for note in report.notes:
        say(note)
    if report.evaluation is None:
        say("Too few distinct rows to hold any out, so nothing was measured.")
    else:
        console.print(outcome_table(report.method, report.evaluation))
        if report.trial_rows < report.rows:
            say(f"These figures are from a trial classifier fitted on {report.trial_rows:,} other rows.")
    if report.fixed_order:
        say(f"Best fixed order: {', '.join(report.fixed_order)}.")


def outcome_table(method: Method, evaluation: Evaluation) -> Table:
    table = Table(f"On {evaluation.rows:,} held-out rows", box=box.SIMPLE_HEAD)
    for heading in ("Groups", "Accuracy", "Macro-F1", "Agrees with all"):
        table.add_column(heading, justify="right")
    outcomes, policy = evaluation.outcomes, "Fixed" if method == "fixed" else method.upper()
    rows = {
        "No context": outcomes.no_context,
        "Random groups": outcomes.random_groups,
        "Best fixed order": outcomes.fixed_order,
        f"{policy} policy alone": outcomes.policy,
        f"{policy} policy with the check": outcomes.checked,
        "All context": outcomes.all_context,
    }
    for name, outcome in rows.items():
        figures = (
            f"{outcome.groups:.2f}",
            f"{outcome.accuracy:.1%}",
            f"{outcome.macro_f1:.3f}",
            f"{outcome.agreement:.1%}",
        )
        table.add_row(name, *figures, style="bold" if outcome is outcomes.checked else None)
    return table
