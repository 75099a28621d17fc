"""The labels that stand in the store."""

from connectors.store import Store, Where
from connectors.triage.feedback import read_verdicts
from policies.labelling.standing import Standing, standings


def read_standings(store: Store, where: Where) -> dict[str, Standing]:
    """By event: what stands of the verdicts that match."""
    return standings(read_verdicts(store, where))
