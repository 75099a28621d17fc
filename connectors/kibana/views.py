"""The three dashboards: triage, email review, and the health of models and pipeline."""

from collections.abc import Sequence

import orjson

from connectors.kibana.objects import View, dashboard
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import VERDICTS
from connectors.tables.gaps import GAPS
from connectors.tables.models import BUNDLES

_LABELS = {"id": "Console", "risk": "Risk", "plan": "Plan", "top_evidence": "Top evidence", "profile": "Profile"}


def saved_objects(prefix: str, console_url: str, email_profiles: Sequence[str]) -> bytes:
    """As the JSON lines that Kibana imports."""
    events, verdicts = View(prefix, EVENTS, "received"), View(prefix, VERDICTS, "recorded")
    dead, gaps = View(prefix, DEAD_LETTERS, "received"), View(prefix, GAPS, "found")
    bundles = View(prefix, BUNDLES, "created")
    link = {"urlTemplate": console_url + "/#/event/{{value}}", "labelTemplate": "Open", "type": "a"}
    formats = {"id": {"id": "url", "params": link}, "risk": {"id": "percent", "params": {"pattern": "0%"}}}

    emails = f"{events.field('profile')}: ({' or '.join(email_profiles or ['email'])})"
    alerts = f"not {emails}"
    waiting = f"{events.field('status')}: open and {events.field('head')}: true"
    suggested = ["id", "risk", "title", "plan", "top_evidence"]
    triage = [
        [
            events.over_time("alerts-by-status", "Alerts by status", "status", query=alerts),
            events.ranking("rules", "Rules with the most open rows", "rule", f"{waiting} and {alerts}"),
            events.ranking("plans", "Context that plans open", "plan", alerts),
        ],
        [
            events.listing(
                "queue", "Triage queue", [*suggested, "profile", "entities"], "risk", f"{waiting} and {alerts}"
            )
        ],
    ]
    review = [
        [
            events.over_time("emails-by-status", "Emails by status", "status", query=emails),
            events.ranking("email-verdicts", "Verdicts on emails", "verdict", emails),
        ],
        [events.listing("email-queue", "Emails to review", suggested, "risk", f"{waiting} and {emails}")],
    ]
    health = [
        [
            events.over_time("intake", "Events stored", "profile"),
            events.over_time("models", "Events by the model that scored them", "model"),
            dead.over_time("dead-letter-rate", "Dead letters", "profile"),
        ],
        [
            events.over_time("risk", "Median risk", "profile", median="risk"),
            events.over_time("uncertainty", "Median uncertainty", "profile", median="uncertainty"),
            verdicts.over_time("verdict-rate", "Verdicts", "label"),
        ],
        [
            dead.listing("dead-letter-causes", "Latest dead letters", ["profile", "place", "cause"], "received"),
            gaps.listing("lost", "Messages that Kafka deleted unread", ["topic", "partition", "lost"], "found"),
            bundles.listing("trained", "Bundles trained", ["id", "profile"], "created"),
        ],
    ]
    objects = [
        events.data_view(_LABELS, formats),
        *(view.data_view() for view in (verdicts, dead, gaps, bundles)),
        *dashboard(f"{prefix}-triage", "Nextlook: triage", triage),
        *dashboard(f"{prefix}-email", "Nextlook: email review", review),
        *dashboard(f"{prefix}-health", "Nextlook: models and pipeline", health),
    ]
    return b"".join(orjson.dumps(saved, option=orjson.OPT_APPEND_NEWLINE) for saved in objects)
