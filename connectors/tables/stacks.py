"""Where the next repeat of each alert goes."""

from connectors.store import Kind, Table

LATEST_STACKS = Table(  # by stack key
    "latest_stacks",
    {
        "stack": Kind.KEYWORD,
        "runs": Kind.JSON,  # for each profile that feeds the stack, the run that its context is in
        "first": Kind.TIME,
        "last": Kind.TIME,  # the alerts' own times
        "changed": Kind.TIME,
    },
    indexes=[("changed",)],
    bulk=True,
)
