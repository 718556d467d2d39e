"""A value that holds one number for each of `LANES` series, for compiled loops to keep in vector registers.

Left to vectorise a recurrence itself, the compiler sends every cell through memory. These few operations
name LLVM's portable vector type instead, which it splits to fit whatever registers the machine has. They
exist only inside compiled code, and check no bounds.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model

from ..base.compiler import inlined

LANES = 32  # four AVX2 registers of float32: enough separate chains to hide the latency of each


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, place: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, context.get_value_type(_Lanes(array_type.dtype)).as_pointer()), [place])


def _load(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _Lanes(array.dtype)(array, types.intp), emit


def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


def _repeat(_: Any, array: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(blank, values[1], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

    return _Lanes(array.dtype)(array, array.dtype), emit


def _arithmetic(instruction: str) -> Any:
    def operation(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return first(first, first), emit

    return intrinsic(operation)


def _minimum(by_bits: bool) -> Any:
    def operation(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if not by_bits or first.dtype != types.float32:
                return builder.select(builder.fcmp_ordered("<", *values), *values)
            bits = [builder.bitcast(value, ir.VectorType(ir.IntType(32), LANES)) for value in values]
            return builder.bitcast(builder.select(builder.icmp_signed("<", *bits), *bits), values[0].type)

        return first(first, first), emit

    return intrinsic(operation)


load: Any = intrinsic(_load)  # (array, place): the place counts whole rows of `LANES` numbers
store: Any = intrinsic(_store)  # (array, place, lanes)
repeat: Any = intrinsic(_repeat)  # (array, number): the number in every lane, as the array's type
least = _minimum(by_bits=False)
# Floats that are not negative sort as their bits do, and more of a core's ports can compare integers.
least_by_bits = _minimum(by_bits=True)
add, _subtract, _multiply = map(_arithmetic, ("fadd", "fsub", "fmul"))


@inlined
def squared_gap(first: Any, second: Any) -> Any:
    """(first - second) ** 2 in each lane."""
    gap = _subtract(second, first)  # this way round, `first` can be read straight from memory
    return _multiply(gap, gap)
