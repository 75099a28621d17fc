"""The installation's key, and the people who have been erased. Neither ever expires."""

from connectors.store import Kind, Table

SECRETS = Table("secrets", {"content": Kind.BYTES})  # by name

ERASURES = Table("erasures", {"until": Kind.TIME, "names": Kind.BYTES})  # the names are encrypted
