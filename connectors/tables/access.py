"""Who may do what, and who did."""

from connectors.store import Kind, Table

TOKENS = Table(  # by the token's hash
    "tokens",
    {"name": Kind.KEYWORD, "role": Kind.KEYWORD, "created": Kind.TIME, "expires": Kind.TIME},
)

USERS = Table(  # by name
    "users",
    {
        "role": Kind.KEYWORD,
        "created": Kind.TIME,
        "signed_in": Kind.TIME,
        "disabled": Kind.FLAG,
        "identity": Kind.KEYWORD,  # the issuer and subject of someone who signs in through OpenID Connect
        "password": Kind.JSON,  # its Argon2 hash, which no store should index
    },
)

SESSIONS = Table(  # by the cookie's hash
    "sessions",
    {"user": Kind.KEYWORD, "created": Kind.TIME, "expires": Kind.TIME, "sets_password": Kind.FLAG},
)

LINKS = Table(  # by the secret's hash
    "sign_in_links",
    {"user": Kind.KEYWORD, "expires": Kind.TIME, "used": Kind.FLAG, "sets_password": Kind.FLAG},
)

ATTEMPTS = Table("sign_in_attempts", {"count": Kind.INTEGER, "expires": Kind.TIME})  # by a hash of what is limited

AUDIT = Table(
    "audit",
    {"time": Kind.TIME, "actor": Kind.KEYWORD, "action": Kind.KEYWORD, "subject": Kind.KEYWORD},
    indexes=[("time",)],
    ecs={"time": "@timestamp", "actor": "user.name", "action": "event.action"},
)
