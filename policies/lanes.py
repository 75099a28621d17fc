"""Vectors with one lane for each row of a block, for use in compiled code.

Loops over a few rows leave it to the compiler whether to vectorise, and it rounds the rows of a remainder differently.
These types always compile to the processor's vector instructions, and treat every lane alike. They support `+`, `-`,
`*`, `<=` and `&`, with a plain number standing for that number in every lane.
"""

# mypy: disable-error-code="untyped-decorator"
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from policies.compiling import compiled, inlined

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_ALIGNMENT = 64


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, layout: Any) -> None:
        super().__init__(name)
        self.layout = layout


floats, flags = Vector("floats", _FLOATS), Vector("flags", _FLAGS)


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.layout)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A plain number in every lane. A vector stays as it is."""
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [row])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """One row of an array that `scratch` made."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return floats(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1])
        builder.store(_spread(context, builder, values[2], value), address, align=4)

    return types.none(array, types.intp, value), emit


@intrinsic
def zeros(typing: Any) -> Any:
    return floats(), lambda context, builder, signature, values: _FLOATS(None)


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = _spread(context, builder, values[1], yes), _spread(context, builder, values[2], no)
        return builder.select(values[0], *choices)

    return floats(flags, yes, no), emit


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` in a contiguous array taken as flat, without the steps that allow for an index below zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from numba.np.arrayobj import load_item  # slow to import, and needed only to compile

        data = context.make_array(array)(context, builder, values[0]).data
        return load_item(context, builder, array, builder.gep(data, [values[1]]))

    return array.dtype(array, types.intp), emit


def _define(symbol: Callable[..., Any], result: Vector, instruction: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(symbol)
    def typing(context: Any) -> Any:
        return lambda left, right: result if isinstance(left, Vector) or isinstance(right, Vector) else None

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [_spread(context, builder, *operand) for operand in zip(values, signature.args, strict=True)]
        return instruction(builder, *operands)


_define(operator.add, floats, lambda builder, left, right: builder.fadd(left, right, flags=["contract"]))
_define(operator.sub, floats, lambda builder, left, right: builder.fsub(left, right))
_define(operator.mul, floats, lambda builder, left, right: builder.fmul(left, right, flags=["contract"]))
_define(operator.le, flags, lambda builder, left, right: builder.fcmp_ordered("<=", left, right))
_define(operator.and_, flags, lambda builder, left, right: builder.and_(left, right))


@compiled
def scratch(rows: int) -> NDArray[np.float32]:
    """(rows, LANES) zeros that start on a cache line."""
    memory = np.zeros((rows + 1) * LANES, dtype=np.float32)
    start = (_ALIGNMENT - np.intp(memory.ctypes.data) % _ALIGNMENT) // 4
    return memory[start : start + rows * LANES].reshape(rows, LANES)


@inlined
def clear(array: NDArray[np.float32]) -> None:
    for row in range(len(array)):
        store(array, row, 0)
