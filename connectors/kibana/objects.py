"""Saved objects in the form that Kibana 8.9 exports, which later versions migrate when they import it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from connectors.elastic.documents import field_name
from connectors.store import Table

SavedObject = dict[str, Any]

_MIGRATED = {"index-pattern": "8.0.0", "search": "8.0.0", "lens": "8.9.0", "dashboard": "8.9.0"}
_GRID_WIDTH = 48


@dataclass(frozen=True)
class View:
    """A data view on one table, and the panels that can be made from it. Columns are the table's own."""

    prefix: str
    table: Table
    time: str

    @property
    def index(self) -> str:
        return f"{self.prefix}-{self.table.name}"

    def field(self, column: str) -> str:
        return field_name(self.table, column)

    def data_view(self, labels: Mapping[str, str] = {}, formats: Mapping[str, Any] = {}) -> SavedObject:
        attributes = {
            "title": self.index,
            "name": self.index,
            "timeFieldName": self.field(self.time),
            "fieldAttrs": json.dumps({self.field(column): {"customLabel": text} for column, text in labels.items()}),
            "fieldFormatMap": json.dumps({self.field(column): form for column, form in formats.items()}),
        }
        return _object("index-pattern", self.index, attributes, [])

    def listing(self, name: str, title: str, columns: Sequence[str], highest: str, query: str = "") -> SavedObject:
        link = "kibanaSavedObjectMeta.searchSourceJSON.index"
        attributes = {
            "title": title,
            "columns": [self.field(column) for column in columns],
            "sort": [[self.field(highest), "desc"]],
            "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(_search(query) | {"indexRefName": link})},
        }
        return _object("search", f"{self.prefix}-{name}", attributes, [self._reference(link)])

    def over_time(self, name: str, title: str, by: str, median: str | None = None, query: str = "") -> SavedObject:
        """Rows, or the median of a column, with a series for each of the commonest values of `by`."""
        when = _column("Time", "date_histogram", self.field(self.time), "date", {"interval": "auto"})
        columns = {"series": self._commonest(by), "x": when, "y": self._measure(median)}
        return self._chart(name, title, "line" if median else "bar_stacked", columns, query)

    def ranking(self, name: str, title: str, by: str, query: str = "") -> SavedObject:
        return self._chart(name, title, "bar_horizontal", {"x": self._commonest(by), "y": self._measure(None)}, query)

    def _commonest(self, column: str) -> dict[str, Any]:
        order = {"size": 10, "orderBy": {"type": "column", "columnId": "y"}, "orderDirection": "desc"}
        return _column(column.replace("_", " ").capitalize(), "terms", self.field(column), "string", order)

    def _measure(self, median: str | None) -> dict[str, Any]:
        if median:
            return _column(f"Median {median}", "median", self.field(median), "number", {})
        return _column("Count", "count", "___records___", "number", {})

    def _chart(self, name: str, title: str, shape: str, columns: dict[str, Any], query: str) -> SavedObject:
        layer = {"layerId": "main", "layerType": "data", "seriesType": shape, "xAccessor": "x", "accessors": ["y"]}
        state = {
            "query": _search(query)["query"],
            "filters": [],
            "datasourceStates": {"formBased": {"layers": {"main": {"columns": columns, "columnOrder": list(columns)}}}},
            "visualization": {
                "preferredSeriesType": shape,
                "legend": {"isVisible": True, "position": "bottom"},
                "layers": [layer | ({"splitAccessor": "series"} if "series" in columns else {})],
            },
        }
        attributes = {"title": title, "visualizationType": "lnsXY", "state": state}
        return _object(
            "lens", f"{self.prefix}-{name}", attributes, [self._reference("indexpattern-datasource-layer-main")]
        )

    def _reference(self, name: str) -> dict[str, str]:
        return {"type": "index-pattern", "id": self.index, "name": name}


def dashboard(identity: str, title: str, rows: Sequence[Sequence[SavedObject]]) -> list[SavedObject]:
    """The panels, then the dashboard that lays them out. A row's panels share its width."""
    panels, references, top = [], [], 0
    for row in rows:
        width, height = _GRID_WIDTH // len(row), 26 if row[0]["type"] == "search" else 12
        for position, panel in enumerate(row):
            key = panel["id"]
            grid = {"x": position * width, "y": top, "w": width, "h": height, "i": key}
            placed = {"panelIndex": key, "panelRefName": f"panel_{key}", "gridData": grid, "embeddableConfig": {}}
            panels.append({"version": _MIGRATED["dashboard"], "type": panel["type"], **placed})
            references.append({"type": panel["type"], "id": key, "name": f"{key}:panel_{key}"})
        top += height
    attributes = {
        "title": title,
        "description": "",
        "panelsJSON": json.dumps(panels),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "timeRestore": True,
        "timeFrom": "now-24h",
        "timeTo": "now",
        "refreshInterval": {"pause": False, "value": 60_000},
        "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(_search(""))},
    }
    return [*(panel for row in rows for panel in row), _object("dashboard", identity, attributes, references)]


def _column(label: str, operation: str, field: str, kind: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        "label": label,
        "customLabel": True,
        "operationType": operation,
        "sourceField": field,
        "dataType": kind,
        "isBucketed": kind != "number",
        "scale": {"date": "interval", "string": "ordinal", "number": "ratio"}[kind],
        "params": parameters,
    }


def _search(query: str) -> dict[str, Any]:
    return {"query": {"language": "kuery", "query": query}, "filter": []}


def _object(kind: str, identity: str, attributes: dict[str, Any], references: list[dict[str, str]]) -> SavedObject:
    versions = {"coreMigrationVersion": "8.8.0", "typeMigrationVersion": _MIGRATED[kind]}
    return {"type": kind, "id": identity, "attributes": attributes, "references": references, **versions}
