"""Takes blocks of rows through trees. Every step is tested for all rows at once, so no branch depends on a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.encoding import CODES
from policies.compiling import compiled, inlined
from policies.lanes import LANES, clear, item, load, scratch, store, where, zeros
from policies.steps import NUMERIC, Floats, Masks, Sets, Trees, select_steps


@inlined
def fill(columns: Floats, is_open: Floats, x: Floats, opened: Masks, needs: Masks, rows: NDArray[np.intp]) -> int:
    """Put these rows of `x` in the lanes of `columns`, hidden values as missing. Returns the groups open in any."""
    anywhere = 0
    for lane in range(len(rows)):
        row = rows[lane]
        anywhere |= opened[row]
        for feature in range(len(needs)):
            seen = needs[feature] & ~opened[row] == 0
            is_open[feature, lane] = seen
            columns[feature, lane] = x[row, feature] if seen else np.float32(np.nan)
    return anywhere


@inlined
def departs(step: Any, columns: Floats, sets: Sets, lanes: int) -> Any:
    """Which lanes leave the default branch of this split. `columns` has a row to work in after its features."""
    column, low, high = step.feature, step.low, step.high
    if step.categories != NUMERIC:
        spare, members = len(columns) - 1, sets[step.categories]
        values = load(columns, column)
        store(columns, spare, where((np.float32(0) <= values) & (values <= CODES - 1), values, CODES))
        for lane in range(lanes):
            columns[spare, lane] = item(members, np.int32(columns[spare, lane]))
        column, low, high = spare, np.float32(1), np.float32(1)
    values = load(columns, column)
    return (low <= values) & (values <= high)


@compiled
def add_margins(trees: Trees, x: Floats, opened: Masks, order: NDArray[np.intp], margins: Floats) -> None:
    """Add every tree's value to `margins` (rows, classes), taking the rows in this order."""
    columns, is_open = scratch(len(trees.needs) + 1), scratch(len(trees.needs))
    sums, on_chain = scratch(margins.shape[1]), scratch(trees.chains)
    chosen, starts, selected = np.empty_like(trees.gates), np.empty_like(trees.starts), 0
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        anywhere = fill(columns, is_open, x, opened, trees.needs, rows)
        if anywhere != selected or not first:
            selected = anywhere
            select_steps(trees, selected, chosen, starts)
        clear(sums)
        for tree in range(len(trees.classes)):
            value, k = zeros() + item(trees.defaults, tree), item(trees.classes, tree)
            store(on_chain, 0, 1)
            for index in range(item(starts, tree), item(starts, tree + 1)):
                step = item(trees.steps, item(chosen, index))
                value = value + _move(step, departs(step, columns, trees.sets, len(rows)), on_chain) * step.change
            store(sums, k, load(sums, k) + value)
        for lane in range(len(rows)):
            for k in range(len(sums)):
                margins[rows[lane], k] += sums[k, lane]


@compiled
def count_rows(trees: Trees, x: Floats, opened: Masks, weights: Floats, counts: Floats) -> None:
    """Add to `counts` (steps * 2, LANES) the weight that stays and that leaves at each step, with its feature open."""
    columns, is_open = scratch(len(trees.needs) + 1), scratch(len(trees.needs))
    on_chain, block = scratch(trees.chains), scratch(1)
    order = np.arange(len(x))
    for first in range(0, len(x), LANES):
        rows = order[first : first + LANES]
        fill(columns, is_open, x, opened, trees.needs, rows)
        clear(block)
        for lane in range(len(rows)):
            block[0, lane] = weights[rows[lane]]
        for tree in range(len(trees.classes)):
            store(on_chain, 0, load(block, 0))
            for index in range(trees.starts[tree], trees.starts[tree + 1]):
                step = item(trees.steps, index)
                leaving = _move(step, departs(step, columns, trees.sets, len(rows)), on_chain)
                staying = load(on_chain, step.chain) * load(is_open, step.feature)
                store(counts, 2 * index, load(counts, 2 * index) + staying)
                store(counts, 2 * index + 1, load(counts, 2 * index + 1) + leaving)


@inlined
def _move(step: Any, departing: Any, on_chain: Floats) -> Any:
    """Move the departing lanes' weight to the step's branch, and return it."""
    here = load(on_chain, step.chain)
    leaving = where(departing, here, 0)
    store(on_chain, step.chain, here - leaving)
    store(on_chain, step.branch, leaving)
    return leaving
