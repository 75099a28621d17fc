import json
import sys
from typing import Annotated

import typer

_ALWAYS_BEYOND_REACH = (
    "the files and systems that the events came from",
    "exports, backups and logs made before now (`nextlook restore` erases the person again)",
    "models trained before now, which hold thresholds and no rows, until `nextlook retrain` replaces them",
    "the audit log, and the person's own account and verdicts if they are a user of Nextlook",
    "other spellings: an address, account or host name that was not given",
    "this request, which is kept so that old events stay out if they are sent again",
)


def erase(
    person: Annotated[
        list[str], typer.Argument(help="The person's address, account name or pseudonym: as many as they have.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count their events, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first, even on a terminal.")] = False,
) -> None:
    """Erase a person from events, context and training data, in every profile. Lists what it cannot reach."""
    from connectors.access.audit import audit
    from nextlook.runtime import Runtime
    from nextlook.terminal import say
    from nextlook.upkeep import erasure
    from records.access import COMMAND_LINE

    with Runtime() as runtime:
        names = erasure.names_of(runtime, person)
        if dry_run:
            print(json.dumps({"events": erasure.preview(runtime, names)}, indent=2))
            return
        if sys.stdin.isatty() and not yes:
            found = erasure.preview(runtime, names).total()
            typer.confirm(f"Erase {', '.join(names)} from {found:,} events, for good?", abort=True, err=True)
        audit(runtime.store, COMMAND_LINE, "person.erase", "".join(runtime.privacy.pseudonyms(names[:1])))
        erased = erasure.erase(runtime, names, lambda: say("Waiting for a training to finish."))
    settings = runtime.settings
    if not erased.counts["events"]:
        store = settings.elasticsearch.url or runtime.home
        say(f"No event in {store} was theirs. Looked for: {', '.join(names)}")
    beyond = [f"the bundle {version}, where the name is a category of a feature" for version in erased.bundles]
    if settings.kafka.bootstrap_servers:
        beyond.append("messages in Kafka topics, until the topics' retention removes them")
    if settings.elasticsearch.url:
        beyond.append("Elasticsearch's snapshots, and its deleted documents until their segments are merged")
    if settings.email.directory:
        beyond.append(f"the directory file {settings.email.directory}")
    print(json.dumps({"erased": +erased.counts, "cannot_reach": [*beyond, *_ALWAYS_BEYOND_REACH]}, indent=2))


def register(app: typer.Typer) -> None:
    app.command()(erase)
