"""Runs the labelling study, from labelled sets to its results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from records.progress import Progress, quietly
from studies.labelling.curves import trace_curves
from studies.labelling.findings import curve_findings, strategy_findings, team_findings
from studies.labelling.page import labelling_page
from studies.labelling.queries import compare_strategies
from studies.labelling.sets import LabelledSet
from studies.labelling.teams import compare_teams
from studies.significance import Row
from studies.units import Units, fingerprint, seed_for


@dataclass(frozen=True, slots=True)
class Design:
    """The defaults are the paper's, where it gives one."""

    seed: int = 0
    splits: int = 50
    labels: int = 500
    """In each run of a strategy."""
    verdicts: int = 400
    """In each learning curve."""
    emails: int = 8000
    """In the simulated mail."""


QUICK = Design(splits=2, labels=15, verdicts=40, emails=600)


def run_labelling_study(
    sets: Sequence[LabelledSet], design: Design, out: Path, *, jobs: int | None = 1, progress: Progress = quietly
) -> Row:
    """A later run may ask for more splits, and builds on this one."""
    inputs = {name: value for name, value in asdict(design).items() if name != "splits"}
    inputs["data"] = [fingerprint(data.corpus.profile, data.corpus.x, data.corpus.truth) for data in sets]
    units, findings = Units(out, inputs, jobs, progress), []
    for data in sets:
        name, experiments = data.corpus.profile.name, {}
        experiments["strategies"] = partial(compare_strategies, data, design.labels), strategy_findings
        if data.security:
            experiments["teams"] = partial(compare_teams, data), team_findings
            experiments["curves"] = partial(trace_curves, data, design.verdicts), curve_findings
        found: Row = {"name": data.name, "rows": len(data.owners), "positive": float(data.corpus.positive.mean())}
        for kind, (experiment, summarise) in experiments.items():
            work = {f"{name}-{kind}-{n}": partial(experiment, seed_for(design.seed, n)) for n in range(design.splits)}
            found[kind] = summarise(list(units.run(f"{kind.capitalize()} on {data.name}", work).values()))
        findings.append(found)
    results = {"study": "labelling", "design": asdict(design), "sets": findings}
    labelling_page(results, units.cpu_seconds).write(out, results)
    return results
