"""Plots as inline SVG. Each series has a shape or a dash of its own, as well as a colour."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from xml.etree.ElementTree import Element

from studies.report.page import add
from studies.significance import Row

Series = Mapping[str, Sequence[float]]

_WIDTH, _HEIGHT, _RIGHT, _ROW = 460, 260, 442, 24
_LONGEST_NAME = 26
_SHAPES = ("M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-4-4h8v8h-8z", "M0-5l5 9h-10z", "M0-5l5 5l-5 5l-5-5z")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")


@dataclass(frozen=True)
class _Axis:
    ticks: dict[str, float]
    """Positions by caption."""
    place: Callable[[float], float]


def _axis(values: Iterable[float], start: float, end: float) -> _Axis:
    """Round ticks that cover the values, from the position `start` to `end`."""
    low, *_, high = sorted([*values] * 2)
    span = max(high - low, 0.004)
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= 6)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)

    def place(value: float) -> float:
        return round(float(start + (end - start) * (value / step - first) / (last - first)), 1)

    return _Axis({f"{tick * step:g}": place(tick * step) for tick in range(first, last + 1)}, place)


def by_column(rows: Sequence[Row], name: str, value: str) -> Series:
    """One series for each value in the column `name`."""
    return {each[name]: [row[value] for row in rows if row[name] == each[name]] for each in rows}


def lines(title: str, across: str, xs: Sequence[float], series: Series) -> Element:
    """One line for each series, with a value at each of `xs`. `across` names the horizontal axis."""
    figure, svg = _frame(title, _HEIGHT + 44, series)
    x, y = _axis(xs, 48, _RIGHT), _axis((value for values in series.values() for value in values), _HEIGHT, 10)
    for caption, level in y.ticks.items():
        add(svg, "line", x1=48, x2=_RIGHT, y1=level, y2=level, class_="grid")
        add(svg, "text", caption, x=42, y=level + 4, text_anchor="end")
    _scale(svg, x, _HEIGHT)
    add(svg, "text", across, x=(48 + _RIGHT) / 2, y=_HEIGHT + 38, text_anchor="middle")
    for number, ((name, values), dashes) in enumerate(zip(series.items(), cycle(_DASHES))):
        points = [(x.place(a), y.place(b)) for a, b in zip(xs, values, strict=True)]
        path = " ".join(f"{a},{b}" for a, b in points)
        add(add(svg, "polyline", points=path, stroke_dasharray=dashes, class_=f"series{number}"), "title", name)
        _mark(svg, number, *points[-1], f"{name}: {values[-1]:.4g}")
    return figure


def dots(title: str, names: Sequence[str], series: Series) -> Element:
    """A row for each of `names`. Unlike bars, dots need no axis from zero, so small differences show."""
    bottom = _ROW * len(names) + 6
    figure, svg = _frame(title, bottom + 24, series)
    x = _axis((value for values in series.values() for value in values), 180, _RIGHT)
    for position in x.ticks.values():
        add(svg, "line", x1=position, x2=position, y1=0, y2=bottom, class_="grid")
    _scale(svg, x, bottom)
    for row, name in enumerate(names):
        level, short = _ROW * row + 14, name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        add(svg, "line", x1=180, x2=_RIGHT, y1=level, y2=level, class_="grid")
        add(svg, "text", short, x=170, y=level + 4, text_anchor="end")
        for number, (label, values) in enumerate(series.items()):
            _mark(svg, number, x.place(values[row]), level, f"{name}, {label}: {values[row]:.4g}")
    return figure


def _frame(title: str, height: int, series: Series) -> tuple[Element, Element]:
    figure = Element("figure")
    add(figure, "figcaption", title)
    legend = add(figure, "div", class_="legend")
    for number, name in enumerate(series if len(series) > 1 else ()):
        key = add(add(legend, "span"), "svg", viewBox="-7 -7 14 14", aria_hidden="true")
        _mark(key, number, 0, 0, "")
        key.tail = name
    return figure, add(figure, "svg", viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=title)


def _scale(svg: Element, axis: _Axis, level: float) -> None:
    for caption, position in axis.ticks.items():
        add(svg, "text", caption, x=position, y=level + 18, text_anchor="middle")


def _mark(svg: Element, number: int, x: float, y: float, hint: str) -> None:
    shape = _SHAPES[number % len(_SHAPES)]
    add(add(svg, "path", d=shape, transform=f"translate({x} {y})", class_=f"series{number}"), "title", hint)
