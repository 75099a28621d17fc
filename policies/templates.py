"""Fills templates of JSON text with numbers, in compiled code.

A suggestion holds some hundreds of numbers. Handing each to a JSON library as a Python object costs several times as
much as computing it. Blanks in a template are control characters, which JSON text never contains.
"""

import numpy as np
from numpy.typing import NDArray

from policies.compiling import compiled, inlined

SHARE, MARGIN, VALUES, EVIDENCE = range(4)
"""Blanks for the row's next probability, its next base, its open values, and the next class's evidence for them."""
NUMBER_BYTES = 24
"""The most that one number and its comma take."""

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.intp]

_TRIPLES = np.array([[*b"%03d" % n, len((b"%03d" % n).rstrip(b"0"))] for n in range(1000)], dtype=np.uint8)
"""The digits of 000 to 999, each with how many are left without the zeros at the end."""
_SHARE_TRIPLES, _MARGIN_TRIPLES = 3, 2
_COMMA, _POINT, _MINUS, _ZERO, _QUOTE, _BACKSLASH = b',.-0"\\'


@compiled
def fill_templates(
    templates: Bytes,
    spans: Offsets,
    shares: NDArray[np.float32],
    base: NDArray[np.float32],
    evidence: NDArray[np.float32],
    visible: NDArray[np.bool_],
    values: Bytes,
    cursors: Offsets,
    sources: Offsets,
    text: Bytes,
) -> Offsets:
    """Write every row into `text`, and return where each ends.

    `spans` (rows, 2) locates each row's template. `values` holds JSON arrays of the open values in row order: feature f
    takes the next item of array `sources[f]`, which starts at that array's place in `cursors`.
    """
    ends = np.empty(len(spans), dtype=np.intp)
    shown = np.empty(len(sources), dtype=np.intp)
    at = 0
    for row in range(len(spans)):
        count = share = margin = k = 0
        for feature in range(len(sources)):
            shown[count] = feature
            count += visible[row, feature]
        for place in range(spans[row, 0], spans[row, 1]):
            byte = templates[np.uintp(place)]
            if byte > EVIDENCE:
                at = _put(text, at, byte)
            elif byte == SHARE:
                at = _put_number(text, at, shares[row, share], _SHARE_TRIPLES)
                share += 1
            elif byte == MARGIN:
                at = _put_number(text, at, base[row, margin], _MARGIN_TRIPLES)
                margin += 1
            elif byte == VALUES:
                for index in range(count):
                    source = sources[shown[index]]
                    at, cursors[source] = _copy_item(text, at, values, cursors[source])
                    at = _put(text, at, _COMMA)
                at -= 1
            else:
                for index in range(count):
                    at = _put(text, _put_number(text, at, evidence[row, k, shown[index]], _MARGIN_TRIPLES), _COMMA)
                at -= 1
                k += 1
        ends[row] = at
    return ends


@inlined
def _put(text: Bytes, at: int, byte: int) -> int:
    text[np.uintp(at)] = byte
    return at + 1


@inlined
def _put_number(text: Bytes, at: int, number: float, triples: int) -> int:
    """Rounded to this many triples of decimals, with no zeros at the end but the first after the point."""
    scale, thousand = np.uint64(10**9 if triples == _SHARE_TRIPLES else 10**6), np.uint64(1000)
    scaled = np.uint64(np.int64(min(1e18, abs(number) * np.float64(scale) + 0.5)))
    units, fraction = int(np.int64(scaled // scale)), scaled % scale
    _put(text, at, _MINUS)
    at += int((number < 0) & (scaled > 0))
    at = _put(text, at, _ZERO + units) if units < 10 else _put_digits(text, at, units)
    at = _put(text, at, _POINT)
    places = 1
    for triple in range(triples - 1, -1, -1):
        digits = _TRIPLES[fraction % thousand]
        fraction //= thousand
        for place in range(3):
            _put(text, at + 3 * triple + place, digits[place])
        places = max(places, (3 * triple + digits[3]) * (digits[3] > 0))
    return at + places


@inlined
def _put_digits(text: Bytes, at: int, whole: int) -> int:
    unit = 1
    while whole // unit >= 10:
        unit *= 10
    while unit:
        at = _put(text, at, _ZERO + whole // unit % 10)
        unit //= 10
    return at


@inlined
def _copy_item(text: Bytes, at: int, values: Bytes, cursor: int) -> tuple[int, int]:
    """Copy up to the next comma outside a string. A whole number loses its `.0`."""
    quoted = False
    while quoted or values[cursor] != _COMMA:
        byte = values[cursor]
        at, cursor = _put(text, at, byte), cursor + 1
        if byte == _BACKSLASH:
            at, cursor = _put(text, at, values[cursor]), cursor + 1
        elif byte == _QUOTE:
            quoted = not quoted
    if text[at - 2] == _POINT and text[at - 1] == _ZERO:
        at -= 2
    return at, cursor + 1
