"""JSON as sensors write it when they copy an attacker's bytes into a field."""

import json
import math


def repaired(body: bytes) -> bytes:
    """`body` without what strict JSON forbids: stray bytes, half characters, control characters, endless numbers.

    Anything worse is given back as it is.
    """
    try:
        value = json.loads(
            body.decode(errors="replace"),
            strict=False,
            parse_constant=lambda _: None,
            parse_float=lambda text: number if math.isfinite(number := float(text)) else None,
            parse_int=lambda text: int(text) if len(text) <= 20 else text,
        )
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    except (ValueError, RecursionError):
        return body
