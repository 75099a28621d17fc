"""Prints what training made, and what the gate found."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nextlook.printing.report import print_report
from nextlook.terminal import printable
from records.base import iso
from records.bundles import Attempt, Card, Models, Summary
from records.report import Report


def print_training(attempt: Attempt, report: Report | None, summary: Summary | None) -> None:
    console = Console()
    if report:
        print_report(report, console)
    if report and summary:
        print_checks(summary, console)
    print(printable(attempt.message))


def print_models(models: Models) -> None:
    """In plain columns, which no terminal's width cuts short."""
    for version in models.versions:
        summary, state = version.summary, "live" if version.live else "-"
        rulings = [f"{part} {decision.ruling}" for part, decision in summary.decisions.items()]
        notes = ", ".join([*rulings, *["forced"] * summary.forced])
        print(f"{version.version}  {state:4}  {iso(version.created // 1000)}  {summary.source:7}  {notes}")
    if models.paused:
        print(f"Promotion is paused since a rollback: `nextlook models resume -p {models.profile}` ends that.")
    if models.drift:
        print(printable(f"Drift: {models.drift}."))
    if (attempt := models.attempt) and attempt.outcome != "live":
        began = f"Latest training ({attempt.reason}, {iso(attempt.started // 1000)})"
        print(printable(f"{began}: {attempt.outcome}. {attempt.message}"))


def print_card(card: Card) -> None:
    console = Console()
    state = " (live)" if card.live else ""
    print(f"{card.version}{state}, made by `{card.summary.source}` at {iso(card.created // 1000)}")
    print_report(card.report, console)
    print_checks(card.summary, console)
    for line in card.summary.findings:
        print(printable(line))
    for name, features in card.importance.items():
        strongest = sorted(features, key=features.__getitem__, reverse=True)[:5]
        print(printable(f"Most evidence for {name}: {', '.join(strongest)}"))


def print_checks(summary: Summary, console: Console) -> None:
    if summary.reference:
        console.print(f"{summary.reference:,} rows are held back as the reference set.", highlight=False)
    for part, decision in summary.decisions.items():
        if decision.checks:
            table = Table(f"The {part}'s gate", box=box.SIMPLE_HEAD)
            for heading in ("Cases", "Before", "After", "Harm", "Margin", ""):
                table.add_column(heading, justify="right", no_wrap=True)
            for check in decision.checks:
                table.add_row(
                    Text(printable(f"{check.measure} on {check.on} against {check.against}")),
                    f"{check.cases:,}",
                    f"{check.baseline:.3f}",
                    f"{check.candidate:.3f}",
                    f"{check.low:+.2f} {check.high:+.2f}",
                    f"{check.margin:.2f}",
                    "pass" if check.passed else "FAIL" if check.failed else "unsure",
                )
            console.print(table)
