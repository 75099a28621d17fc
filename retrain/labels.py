"""The labels that the store holds, ready for training."""

from collections.abc import Sequence

from connectors.feedback import read_verdicts
from connectors.store import Store
from policies.soft_labels import Labelled, soft_labels


def labelled(store: Store, profile: str, classes: Sequence[str] = ()) -> Labelled:
    """One row for each judged event, however many alerts its verdict covers. New classes come after `classes`."""
    return soft_labels(read_verdicts(store, {"profile": profile}), classes)
