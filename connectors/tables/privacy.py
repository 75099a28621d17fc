"""What identifies the installation's email key, and the people who have been erased. Neither ever expires."""

from connectors.store import Kind, Table

CHECK_BYTES = 16

SECRETS = Table(  # by name
    "secrets",
    {
        "content": Kind.BYTES,  # starts with a check on the key
        "shared": Kind.BYTES,  # on a cluster, the key encrypted with the cluster's credential
    },
)

ERASURES = Table(
    "erasures",
    {
        "until": Kind.TIME,
        "names": Kind.BYTES,  # encrypted with `key`, or else with the email key
        "key": Kind.BYTES,
    },
)
