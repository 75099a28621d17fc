"""The model's part of a suggestion, as JSON text."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, pairwise

import numpy as np
import orjson
from numpy.typing import NDArray

from features.table import FeatureTable
from policies.forest import group_bits, visible
from policies.steps import Floats
from policies.templates import EVIDENCE, MARGIN, NUMBER_BYTES, SHARE, VALUES, fill_templates
from records.profile import INITIAL, Profile, fold


class Renderer:
    """Rows with the same plan differ only in their numbers, so each plan's text is made once, as a template."""

    def __init__(self, profile: Profile, classes: Sequence[str]) -> None:
        self._profile = profile
        self._classes = tuple(classes)
        benign = set(map(fold, profile.label.benign))
        self._harmful = [number for number, name in enumerate(classes) if fold(name) not in benign]
        self._needs = group_bits(profile.feature_groups)
        categorical = np.array([feature.type == "category" for feature in profile.features.values()])
        self._numeric = ~categorical
        self._categories = list(compress(enumerate(profile.features), categorical))
        self._sources = np.cumsum(categorical) * categorical
        self._template = lru_cache(maxsize=4096)(self._make_template)

    def risk(self, probabilities: Floats) -> Floats:
        """(rows,) the share of the classes that are not benign."""
        risk = np.zeros(len(probabilities), dtype=np.float32)
        for number in self._harmful:
            risk += probabilities[:, number]
        return risk.clip(max=1)

    def render(
        self,
        table: FeatureTable,
        steps: NDArray[np.integer],
        chosen: NDArray[np.integer],
        probabilities: Floats,
        shown: Floats,
        base: Floats,
        evidence: Floats,
    ) -> list[bytes]:
        """For each row, the members `plan`, `opened_by`, `risk`, `probabilities` and `shown`, with no braces around.

        `steps` is (rows, groups): group numbers in the plan's order, then -1. The policy opened the first `chosen`
        (rows,) of them and the check the rest. `probabilities`, `shown` and `base` are (rows, classes), and `evidence`
        is (rows, classes, features).
        """
        rows, classes = len(table), len(self._classes)
        shapes = probabilities.shape, shown.shape, base.shape, evidence.shape[:2]
        if set(shapes) != {(rows, classes)} or evidence.shape[2] != len(self._needs) or len(steps) != rows:
            raise ValueError(f"the arrays do not fit {rows} rows, {classes} classes and {len(self._needs)} features")
        if not rows:
            return []
        plans = np.empty((rows, steps.shape[1] + 1), dtype=np.int8)
        plans[:, 0], plans[:, 1:] = chosen, steps
        distinct, plan_of_row = np.unique(plans.view(f"V{plans.shape[1]}").ravel(), return_inverse=True)
        templates, masks = zip(*map(self._template, distinct.tolist()), strict=True)
        bounds = np.cumsum([0, *map(len, templates)])
        spans = np.column_stack([bounds[plan_of_row], bounds[plan_of_row + 1]])
        is_open = visible(self._needs, np.array(masks))[plan_of_row]

        arrays = [orjson.dumps(table.numbers[is_open & self._numeric], option=orjson.OPT_SERIALIZE_NUMPY)]
        for column, name in self._categories:
            arrays.append(orjson.dumps(list(compress(table.words[name], is_open[:, column].tolist()))))
        values = b"".join(array[1:-1] + b"," for array in arrays)
        cursors = np.cumsum([0, *(len(array) - 1 for array in arrays)])

        numbers = rows * (3 * classes + 1) + np.count_nonzero(is_open) * classes
        text = np.empty(np.diff(spans).sum() + len(values) + numbers * NUMBER_BYTES, dtype=np.uint8)
        ends = fill_templates(
            np.frombuffer(b"".join(templates), dtype=np.uint8),
            spans,
            np.column_stack([self.risk(probabilities), probabilities, shown]).astype(np.float32, order="C", copy=False),
            np.require(base, np.float32, ["C", "W"]),
            np.require(evidence, np.float32, ["C", "W"]),
            is_open,
            np.frombuffer(values, dtype=np.uint8),
            cursors,
            self._sources,
            text,
        )
        view = text.data
        return [view[start:end].tobytes() for start, end in pairwise([0, *ends.tolist()])]

    def _make_template(self, plan: bytes) -> tuple[bytes, int]:
        """The text and the `opened` mask of a plan, given as its count of chosen steps and then the steps."""
        chosen, *padded = np.frombuffer(plan, dtype=np.int8).tolist()
        steps, groups = [step for step in padded if step >= 0], list(self._profile.groups)
        is_open = [group == INITIAL or group in steps for group in self._profile.feature_groups]
        share, margin, values, evidence = (orjson.Fragment(bytes([kind])) for kind in (SHARE, MARGIN, VALUES, EVIDENCE))
        members = {
            "plan": [groups[step] for step in steps],
            "opened_by": ["policy" if place < chosen else "check" for place in range(len(steps))],
            "risk": share,
            "probabilities": dict.fromkeys(self._classes, share),
            "shown": {
                "features": list(compress(self._profile.features, is_open)),
                "values": [values],
                "probabilities": dict.fromkeys(self._classes, share),
                "base": dict.fromkeys(self._classes, margin),
                "evidence": {name: [evidence] for name in self._classes},
            },
        }
        return orjson.dumps(members)[1:-1], sum(1 << step for step in set(steps))
