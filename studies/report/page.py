"""The page is built as a tree, so that a name from the data is escaped wherever it stands."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from studies.significance import Row

Columns = Mapping[str, tuple[str, str]]
"""For each key of a row, its caption and its format. A column with no format holds text."""

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """`stroke_width` is written stroke-width, and `class_` class."""
    names = {name.strip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, names)
    element.text = text
    return element


class Page:
    def __init__(self, title: str, columns: Columns) -> None:
        self._columns, self._root = columns, Element("html", lang="en")
        head = add(self._root, "head")
        add(head, "meta", charset="utf-8")
        add(head, "meta", http_equiv="Content-Security-Policy", content=_POLICY)
        add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
        add(head, "title", title)
        add(head, "style", Path(__file__).with_name("style.css").read_text(encoding="utf-8"))
        self._main = add(add(self._root, "body"), "main")
        add(self._main, "h1", title)

    def heading(self, text: str, level: int = 2) -> None:
        add(self._main, f"h{level}", text)

    def text(self, text: str) -> None:
        add(self._main, "p", text)

    def figures(self, *figures: Element) -> None:
        """Side by side, where there is room."""
        add(self._main, "div", class_="figures").extend(figures)

    def series(self, rows: Sequence[Row], *keys: str) -> dict[str, list[float]]:
        """These columns under their captions, for a plot."""
        return {self._columns[key][0]: [row[key] for row in rows] for key in keys}

    def table(self, rows: Sequence[Row], *keys: str, folded: str | None = None) -> None:
        """The columns under `keys`, or else all. A `folded` table opens when that caption is clicked."""
        parent = self._main
        if folded:
            parent = add(parent, "details")
            add(parent, "summary", folded)
        table = add(add(parent, "div", class_="scrolls", tabindex=0), "table")
        columns = {key: self._columns[key] for key in keys or dict.fromkeys(key for row in rows for key in row)}
        header, body = add(add(table, "thead"), "tr"), add(table, "tbody")
        for caption, form in columns.values():
            add(header, "th", caption, scope="col", class_="number" if form else "text")
        for row in rows:
            line = add(body, "tr")
            for key, (_, form) in columns.items():
                add(line, "td", format(row[key], form) if key in row else "", class_="number" if form else "text")

    def write(self, out: Path, results: Row) -> None:
        (out / "results.json").write_text(json.dumps(results, indent=1, allow_nan=False) + "\n")
        html = f"<!doctype html>\n{tostring(self._root, encoding='unicode', method='html')}\n"
        (out / "report.html").write_text(html, encoding="utf-8", errors="replace")


def cost(cpu_seconds: Mapping[str, float]) -> str:
    """Times stand in the page alone, so that the JSON of a repeated study is the same to the byte."""
    return "CPU time. " + " ".join(f"{stage}: {seconds:,.0f} s." for stage, seconds in cpu_seconds.items())
