"""Teaches numba a value of `WIDTH` numbers, which it keeps in the processor's vectors.

It has + − * /, `sqrt`, `max` with a number, and the `sum` and `max` of its own numbers.
"""

# mypy: allow-untyped-decorators

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np import arrayobj

from emeraldlab.models.engine.primitives import WIDTH

VECTOR, INDICES = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _Wide(types.Type):  # type: ignore[misc]
    pass


WIDE = _Wide("wide")
register_model(_Wide)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


@intrinsic
def wide(_typing: Any, source: Any) -> Any:
    kind = types.Array(WIDE, source.ndim - 1, "C", aligned=False)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        old = context.make_array(source)(context, builder, arguments[0])
        new = context.make_array(kind)(context, builder)
        shape, steps = (cgutils.unpack_tuple(builder, x)[:-1] for x in (old.shape, old.strides))
        data = builder.bitcast(old.data, VECTOR.as_pointer())
        arrayobj.populate_array(new, data, shape, steps, 8 * WIDTH, None)
        return new._getvalue()

    return (kind(source), build) if source.layout == "C" else None


def _teach(function: Any, count: int, instruction: str, result: Any = WIDE) -> None:
    """A function of so many arguments, as one of LLVM's instructions or intrinsics."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [VECTOR.element(0)] * (function is sum)
        for kind, value in zip(signature.args, arguments, strict=True):
            if kind != WIDE:
                value = context.cast(builder, value, kind, types.float64)
                value = builder.insert_element(VECTOR(None), value, INDICES.element(0))
                value = builder.shuffle_vector(value, value, INDICES(None))
            values.append(value)
        if hasattr(builder, instruction):
            return getattr(builder, instruction)(*values, flags=["contract"])
        shape = ir.FunctionType(context.get_value_type(result), [each.type for each in values])
        called = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{instruction}")
        return builder.call(called, values, fastmath=["nnan" if function is max else "reassoc"])

    typers = (lambda a: result if a == WIDE else None), lambda a, b: {a: a, b: b}.get(WIDE)
    type_callable(function)(lambda _context: typers[count - 1])
    for kinds in [(WIDE,)] if count == 1 else [(WIDE, types.Any), (types.Number, WIDE)]:
        lower_builtin(function, *kinds)(build)


for _name in ("add", "sub", "mul", "truediv", "iadd", "isub", "imul"):
    _teach(getattr(operator, _name), 2, f"f{_name[-3:]}")
_teach(math.sqrt, 1, f"sqrt.v{WIDTH}f64")
_teach(max, 2, f"maxnum.v{WIDTH}f64")
_teach(max, 1, f"vector.reduce.fmax.v{WIDTH}f64", types.float64)
_teach(sum, 1, f"vector.reduce.fadd.v{WIDTH}f64", types.float64)
