"""Eight float64 that kernels add and subtract as one, where the compiler would not see that it can."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

from basisfit.numerics.compiled import Floats
from basisfit.numerics.instructions import intrinsic

WIDTH = 8
Lanes = Any
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, own_type: Any) -> None:
        super().__init__(manager, own_type, _VECTOR)  # type: ignore[no-untyped-call]


def _define(operation: Any, instruction: str) -> None:
    extending.type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    extending.lower_builtin(operation, _LANES, _LANES)(
        lambda _, builder, __, both: getattr(builder, instruction)(*both)
    )


def _packed(_: Any, numbers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _VECTOR(None)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, values[0])):
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return _LANES(types.UniTuple(types.float64, WIDTH)), emit


def _store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, last = context.make_array(matrix)(context, builder, values[0]), values[2].type(WIDTH - 1)
        end = [values[1], builder.add(values[2], last)]  # the index to check, where indices are checked
        place = cgutils.get_item_pointer(context, builder, matrix, target, end, boundscheck=context.enable_boundscheck)
        builder.store(values[3], builder.bitcast(builder.gep(place, [builder.neg(last)]), _VECTOR.as_pointer()), 1)

    return types.void(matrix, types.int64, types.int64, _LANES), emit


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
packed: Callable[[tuple[float, ...]], Lanes] = intrinsic(_packed)
# To a row of a C-ordered matrix, from a column on.
store: Callable[[Floats, int, int, Lanes], None] = intrinsic(_store)
