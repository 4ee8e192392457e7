"""Single machine instructions that numba does not offer by name. They can be called from kernels only."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types

intrinsic: Any = extending.intrinsic
_REAL = types.float64


def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _REAL(_REAL, _REAL, _REAL), lambda context, builder, signature, values: builder.fma(*values)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[float, float], float]:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _REAL(_REAL, _REAL), lambda context, builder, signature, values: emit(builder, *values)

    return intrinsic(typed)


def _extreme(name: str) -> Callable[[float, float], float]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        function = builder.module.declare_intrinsic(name, [a.type], ir.FunctionType(a.type, [a.type, a.type]))
        return builder.call(function, [a, b], fastmath=("nnan", "nsz"))

    return _binary(emit)


def _loader(number: Any) -> Callable[[int, int], Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.gep(builder.inttoptr(values[0], ir.IntType(8).as_pointer()), [values[1]])
        return builder.load(builder.bitcast(place, context.get_value_type(number).as_pointer()), align=1)

    return intrinsic(lambda _, address, offset: (number(types.int64, types.int64), emit))


def _prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [builder.inttoptr(values[0], pointer), flag(0), flag(2), flag(1)])

    return types.void(types.int64), emit


# a * b + c, rounded once.
fma: Callable[[float, float, float], float] = intrinsic(_fma)
# An addition that the compiler may reorder, in a kernel whose other operations it may not.
add_in_any_order = _binary(lambda builder, a, b: builder.fadd(a, b, flags=("reassoc", "nsz")))
# Unlike min and max these use vector instructions. Their result is unspecified if a value is NaN.
least, greatest = _extreme("llvm.minnum"), _extreme("llvm.maxnum")
# The number at an address plus an offset in bytes.
load_float64, load_float32, load_uint64 = _loader(types.float64), _loader(types.float32), _loader(types.uint64)
# Starts to bring an address into the cache. Any address will do, valid or not.
prefetch: Callable[[int], None] = intrinsic(_prefetch)
