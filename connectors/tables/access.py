"""Who may do what."""

from connectors.store import Kind, Table

TOKENS = Table(  # by the token's hash
    "tokens",
    {"name": Kind.KEYWORD, "role": Kind.KEYWORD, "created": Kind.TIME, "expires": Kind.TIME},
)
