from pathlib import Path
from typing import Annotated

import typer

ProfilesOption = Annotated[
    list[str] | None, typer.Option("--profile", "-p", help="Only this profile's topics; may be repeated.")
]


def setup(
    profiles: ProfilesOption = None,
    kibana_file: Annotated[
        Path | None, typer.Option(help="Only write the Kibana objects to this file, to be imported by hand.")
    ] = None,
) -> None:
    """Create the topics, indices, templates and Kibana views. Safe to repeat."""
    from nextlook.runtime import Runtime
    from nextlook.upkeep.installation import install, kibana_objects

    with Runtime() as runtime:
        if kibana_file:
            kibana_file.write_bytes(kibana_objects(runtime))
            return
        if not (runtime.settings.elasticsearch.url or runtime.settings.kafka.bootstrap_servers):
            print("Neither Kafka nor Elasticsearch is configured, and the embedded store needs no setting up.")
        for line in install(runtime, profiles or []):
            print(line)


def doctor(profiles: ProfilesOption = None) -> None:
    """Check each connection and permission, and say how to mend what fails."""
    from nextlook.runtime import Runtime
    from nextlook.terminal import printable
    from nextlook.upkeep.installation import examine

    failed = False
    with Runtime() as runtime:
        for finding in examine(runtime, profiles or []):
            failed |= finding.remedy is not None
            line = (
                f"FAIL  {finding.text}\n      To mend: {finding.remedy}" if finding.remedy else f"ok    {finding.text}"
            )
            print(printable(line))
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(setup)
    app.command()(doctor)
