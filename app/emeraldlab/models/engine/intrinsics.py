"""What numba is taught: the `primitives` as instructions, and to prepare a function for inlining.

By itself numba optimises and assembles every function that is called, and again for each literal
argument. That takes most of the time of compiling, and it vectorises a short loop before its
length is known. Should numba rename what is overridden here, it only does that work again.
"""

# mypy: allow-untyped-decorators

import operator
from functools import reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import from_dtype, typeof, types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model
from numba.np import arrayobj

from emeraldlab.models.engine.job import STATE_WORDS, Job
from emeraldlab.models.engine.primitives import LANES, Lines
from emeraldlab.models.engine.wide_numbers import wide as wide

WORD = ir.IntType(64)
PAIR = ir.LiteralStructType([WORD, WORD])


class _Held(types.Type):  # type: ignore[misc]
    """A job's address. Its fields are loaded where they are used."""


class _Table(types.Type):  # type: ignore[misc]
    """The address of a first line, and the bytes from one line to the next."""

    def __init__(self, item: Any) -> None:
        super().__init__(f"table({item})")
        self.item = item


HELD = _Held("job")
register_model(_Held)(lambda manager, kind: models.PrimitiveModel(manager, kind, WORD))
register_model(_Table)(lambda manager, kind: models.PrimitiveModel(manager, kind, PAIR))


def _kind_of(name: str) -> Any:
    item, dimensions = Job.__annotations__[name].__metadata__
    kind = types.uint8 if item is np.bool_ else from_dtype(item)
    return (types.CPointer, _Table)[dimensions - 1](kind) if dimensions else kind


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = HELD

    def generic_resolve(self, _job: Any, name: str) -> Any:
        return _kind_of(name)


@lower_getattr_generic(_Held)
def _field(context: Any, builder: Any, _kind: Any, address: Any, name: str) -> Any:
    place = builder.add(address, WORD(16 * Job._fields.index(name)))
    pointer = context.get_value_type(_kind_of(name)).as_pointer()
    value = builder.load(builder.inttoptr(place, pointer))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@templates.infer_global(operator.getitem)
class _Lines(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, given: Any, _named: Any) -> Any:
        if isinstance(given[0], _Table):
            return types.CPointer(given[0].item)(given[0], types.int64)
        return None


@lower_builtin(operator.getitem, _Table, types.int64)
def _line(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, stride = cgutils.unpack_tuple(builder, arguments[0], 2)
    place = builder.add(first, builder.mul(stride, arguments[1]))
    return builder.inttoptr(place, context.get_value_type(signature.return_type))


def _view(context: Any, builder: Any, kind: Any, data: Any, shape: Any, step: Any = None) -> Any:
    """An array over memory that something else owns. Its items are `step` or 8 bytes apart."""
    strides = [WORD(8) if step is None else step]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(kind)(context, builder)
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    arrayobj.populate_array(view, data, shape, strides, WORD(size), None)
    return view._getvalue()


def _unowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return context.make_tuple(builder, kind, [_unowned(context, builder, *m) for m in members])
    if not isinstance(kind, types.Array):
        context.nrt.incref(builder, kind, value)
        return value
    array = context.make_array(kind)(context, builder, value)
    array.meminfo = array.meminfo.type(None)
    return array._getvalue()


@intrinsic
def held(_typing: Any, _handle: Any) -> Any:
    return HELD(types.int64), lambda _context, _builder, _signature, arguments: arguments[0]


@intrinsic
def uniform(_typing: Any, _rng: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        table = builder.inttoptr(arguments[0], WORD.as_pointer())
        state, next_double = (builder.load(builder.gep(table, [WORD(n)])) for n in (0, 3))
        kind = ir.FunctionType(ir.DoubleType(), [WORD])
        return builder.call(builder.inttoptr(next_double, kind.as_pointer()), [state])

    return types.float64(types.int64), build


@intrinsic
def call(_typing: Any, _function: Any, given: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convention, values = context.call_conv, cgutils.unpack_tuple(builder, arguments[1])
        signature = types.float64, given.types
        kind = convention.get_function_type(*signature)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        status, result = convention.call_function(builder, function, *signature, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.float64(types.int64, given), build


def _lines_of(array: Any) -> Any:
    return (types.CPointer, _Table)[array.ndim - 1](array.dtype)


def type_of(example: Any) -> Any:
    return _lines_of(typeof(example.array)) if isinstance(example, Lines) else typeof(example)


@intrinsic
def lines(_typing: Any, source: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(source)(context, builder, arguments[0])
        if source.ndim == 1:
            return array.data
        pair = builder.ptrtoint(array.data, WORD), builder.extract_value(array.strides, 0)
        return cgutils.pack_struct(builder, pair)

    return _lines_of(source)(source), build


@intrinsic
def window(_typing: Any, line: Any, shape: Any) -> Any:
    kind = types.Array(line.dtype, len(shape), "C", readonly=True)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, arguments[1])
        return _view(context, builder, kind, arguments[0], lengths)

    return kind(line, types.UniTuple(types.int64, len(shape))), build


@intrinsic
def column(_typing: Any, table: Any, _index: Any, _length: Any) -> Any:
    is_flag = table.item == types.uint8
    kind = types.Array(types.boolean if is_flag else table.item, 1, "A", readonly=is_flag)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first, stride = cgutils.unpack_tuple(builder, arguments[0], 2)
        data = builder.inttoptr(first, context.get_data_type(table.item).as_pointer())
        top = builder.gep(data, [arguments[1]])
        return _view(context, builder, kind, top, [arguments[2]], stride)

    return kind(table, types.int64, types.int64), build


@intrinsic
def onward(_typing: Any, source: Any, index: Any) -> Any:
    if isinstance(source, types.CPointer):
        return source(source, types.int64), lambda _, code, __, given: code.gep(given[0], given[1:])
    kind = source.copy(ndim=1)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(source)(context, builder, arguments[0])
        place, shape = (cgutils.unpack_tuple(builder, each) for each in (arguments[1], array.shape))
        first = cgutils.get_item_pointer(context, builder, source, array, place)
        return _view(context, builder, kind, first, [builder.sub(shape[-1], place[-1])])

    return kind(source, types.UniTuple(types.int64, len(index))), build


@intrinsic
def named(_typing: Any, kind: Any, line: Any, _at: Any) -> Any:
    record = kind.instance_class
    result = types.NamedUniTuple(types.float64, len(record._fields), record)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = builder.gep(arguments[1], [arguments[2]])
        return builder.load(builder.bitcast(place, context.get_value_type(result).as_pointer()))

    return result(kind, line, types.int64), build


def _slot(context: Any, builder: Any, kind: Any, states: Any, slot: Any) -> Any:
    """The first word of a part's states is their number."""
    if context.get_abi_sizeof(context.get_value_type(kind)) > 8 * STATE_WORDS:
        raise TypingError("A state can hold about 25 arrays. Merge some.")
    first = builder.gep(states, [WORD(1)])
    return builder.gep(builder.bitcast(first, context.get_value_type(kind).as_pointer()), [slot])


@intrinsic
def keep(_typing: Any, states: Any, _slot_number: Any, state: Any) -> Any:
    kind = types.unliteral(state)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = _slot(context, builder, kind, *arguments[:2])
        context.nrt.incref(builder, kind, arguments[2])
        context.nrt.decref(builder, kind, builder.load(place))
        builder.store(arguments[2], place)
        return context.get_dummy_value()

    return types.none(states, types.int64, kind), build


@intrinsic
def kept(typing: Any, states: Any, _slot_number: Any, start: Any, game: Any, p: Any) -> Any:
    kind = types.unliteral(typing.resolve_function_type(start, (game, p), {}).return_type)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        state = builder.load(_slot(context, builder, kind, *arguments[:2]))
        return _unowned(context, builder, kind, state)

    return kind(states, types.int64, start, game, p), build


@intrinsic
def forget(typing: Any, states: Any, start: Any, game: Any, p: Any) -> Any:
    kind = types.unliteral(typing.resolve_function_type(start, (game, p), {}).return_type)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        with cgutils.for_range(builder, builder.load(arguments[0])) as loop:
            place = _slot(context, builder, kind, arguments[0], loop.index)
            context.nrt.decref(builder, kind, builder.load(place))
        return context.get_dummy_value()

    return types.none(states, start, game, p), build


@intrinsic
def polynomial(_typing: Any, coefficients: Any, _x: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def step(total: Any, x: Any, term: Any) -> Any:
            flags = ("contract",)
            return builder.fadd(builder.fmul(total, x, flags=flags), term, flags=flags)

        # Odd and even powers are two chains, which the processor works on at once.
        terms, x = cgutils.unpack_tuple(builder, arguments[0])[::-1], arguments[1]
        square = builder.fmul(x, x)
        chains = (terms[first::2][::-1] for first in (0, 1))
        even, odd = (reduce(lambda total, term: step(total, square, term), c) for c in chains)
        return step(odd, x, even)

    return types.float64(coefficients, types.float64), build


@intrinsic
def lanes(_typing: Any) -> Any:
    kind = types.Array(types.float64, 1, "C")

    def build(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(ir.DoubleType(), LANES)
        return _view(context, builder, kind, data, [WORD(LANES)])

    return kind(), build


@intrinsic
def larger(_typing: Any, _first: Any, _second: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = ("nnan", "nsz")
        is_first = builder.fcmp_ordered(">", *arguments, flags=flags)
        return builder.select(is_first, *arguments, flags=flags)

    return types.float64(types.float64, types.float64), build


class _OptimisedOnce(JITCodeLibrary):  # type: ignore[misc]
    """numba would also optimise each function alone, before all of them together."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


def _index(context: Any, builder: Any, kind: Any, index: Any, size: Any) -> Any:
    """Built-in code has no negative index. Allowing for one would keep its loops scalar."""
    is_built_in = not context._boundscheck and context._codelib_stack
    if is_built_in and isinstance(context.active_code_library, _OptimisedOnce):
        return context.cast(builder, index, kind, types.intp)
    return _usual_index(context, builder, kind, index, size)


_usual_index, arrayobj.fix_integer_index = arrayobj.fix_integer_index, _index
# A vector that straddles two lines of the cache takes twice as long to reach.
numba.core.base.BaseContext.get_preferred_array_alignment = lambda _context, _kind: 64


class Entry(Compiler):  # type: ignore[misc]
    """For a function that is assembled, with all that it inlines."""

    library = _OptimisedOnce

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Unassembled(_OptimisedOnce):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        self._is_unassembled = True

    @property
    def codegen(self) -> Any:
        return _WithoutGlobals(self._codegen) if "_is_unassembled" in vars(self) else self._codegen


class _WithoutGlobals:
    """Code that was never assembled has no place for its Python environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return (lambda *_: None) if name == "set_env" else getattr(self._codegen, name)


class _Inlined(Entry):
    library = _Unassembled


def inlined(function: Any, options: dict[str, Any]) -> Any:
    helper = numba.njit(
        function, pipeline_class=_Inlined, forceinline=True, no_cpython_wrapper=True, **options
    )
    usual = helper.get_call_template
    helper.get_call_template = lambda given, named: usual(
        tuple(map(numba.types.unliteral, given)), named
    )
    return helper
