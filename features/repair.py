"""JSON as sensors write it when they copy an attacker's bytes into a field."""

import json
import math
from typing import Any

from records import limits


def repaired(body: bytes) -> bytes:
    """`body` without what strict JSON forbids: stray bytes, half characters, control characters, endless numbers.

    What is nested past the limit is cut off. Anything worse is given back as it is.
    """
    try:
        value = json.loads(
            body.decode(errors="replace"),
            strict=False,
            parse_constant=lambda _: None,
            parse_float=lambda text: number if math.isfinite(number := float(text)) else None,
            parse_int=lambda text: int(text) if len(text) <= 20 else text,
        )
        return json.dumps(_shallow(value, limits.EVENT_DEPTH), ensure_ascii=False, separators=(",", ":")).encode(
            errors="replace"
        )
    except (ValueError, RecursionError):
        return body


def _shallow(value: Any, levels: int) -> Any:
    if not isinstance(value, dict | list):
        return value
    if not levels:
        return "(nested too deeply)"
    if isinstance(value, list):
        return [_shallow(member, levels - 1) for member in value]
    return {key: _shallow(member, levels - 1) for key, member in value.items()}
