"""Where the next repeat of an alert goes, when that is not simply the stack of its run's first alert."""

from connectors.store import Kind, Table

CUT_RUNS = Table(  # by run: the stack that carries it on, after a verdict or an unlike alert
    "cut_runs", {"stack": Kind.KEYWORD, "changed": Kind.TIME}, indexes=[("changed",)], bulk=True
)

SHARED_RUNS = Table(  # by stack key: the run that every profile of a family adds to
    "shared_runs",
    {"run": Kind.KEYWORD, "first": Kind.REAL, "last": Kind.REAL, "changed": Kind.TIME},
    indexes=[("changed",)],
    bulk=True,
)
