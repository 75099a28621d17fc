"""How a profile asks for a feature that is derived from the stream."""

from records.base import Frozen


class Derivation(Frozen):
    kind: str
