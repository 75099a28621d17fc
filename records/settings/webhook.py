"""Where to tell people that something waits for them."""

import base64
from typing import Literal, Self

from pydantic import ConfigDict, HttpUrl, SecretStr, model_validator

from records.base import Frozen

Occasion = Literal["batch", "escalation"]

_PREFIX = "whsec_"
_SHORTEST_KEY = 24


class WebhookSettings(Frozen):
    model_config = ConfigDict(hide_input_in_errors=True)

    batch_url: HttpUrl | None = None
    escalation_url: HttpUrl | None = None
    secret: SecretStr = SecretStr("")

    def url(self, occasion: Occasion) -> HttpUrl | None:
        return self.batch_url if occasion == "batch" else self.escalation_url

    @property
    def key(self) -> bytes:
        return base64.b64decode(self.secret.get_secret_value().removeprefix(_PREFIX), validate=True)

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        try:
            usable = len(self.key) >= _SHORTEST_KEY
        except ValueError:
            usable = False
        if (self.batch_url or self.escalation_url) and not usable:
            raise ValueError(f"a webhook needs a secret: make one with `echo {_PREFIX}$(openssl rand -base64 32)`")
        return self
