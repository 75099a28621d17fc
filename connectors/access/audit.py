"""The audit log: who did what to which thing. Entries are only ever added."""

from connectors.store import Store
from connectors.tables.access import AUDIT
from records.base import now_ms
from records.feedback import fresh_id

_SUBJECT_LENGTH = 1000


def audit(store: Store, actor: str, action: str, subject: str = "") -> None:
    """Call it before showing or changing anything, so that nothing happens unrecorded if the store is down.

    `action` is `noun.verb`, such as `model.promote`. `subject` is an id or a name, never an event's content.
    """
    entry = {"id": fresh_id(), "time": now_ms(), "actor": actor, "action": action, "subject": subject[:_SUBJECT_LENGTH]}
    store.add(AUDIT, [entry])
