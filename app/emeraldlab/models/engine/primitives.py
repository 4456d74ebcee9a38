"""What the engine needs below the level of NumPy, as plain Python.

Compiled code uses the function of the same name in `intrinsics`.
"""

import ctypes
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats

LANES, WIDTH = 64, 16

_NextDouble = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)
_unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(rng: Generator) -> int:
    """The address of the `bitgen_t` of NumPy's C interface, valid for as long as `rng` lives."""
    return int(_unwrap(rng.bit_generator.capsule, b"BitGenerator"))


def uniform(rng: int) -> float:
    """The very number that `random()` of the generator at this address would give."""
    state, _, _, next_double = (ctypes.c_void_p * 4).from_address(int(rng))
    return float(_NextDouble(next_double or 0)(state))


def held(handle: Any) -> Any:
    """The job behind a handle. In compiled code that is the address of its `words`."""
    return handle


def call(function: Any, arguments: tuple[Any, ...]) -> float:
    """Calls compiled code by its address, so that no combination of parts is compiled anew."""
    result: float = function(*arguments)
    return result


class Lines(NamedTuple):
    """Stands for what `lines` makes of this array, among a function's example arguments."""

    array: Any


def lines(array: Any) -> Any:
    """A contiguous array of one or two dimensions, as a job's lines and tables are."""
    return array


def window(line: Any, shape: tuple[int, ...]) -> Any:
    """The beginning of a line, as an array that the receiver cannot change."""
    piece = line[: prod(shape)].reshape(shape)
    piece.flags.writeable = False
    return piece


def column(table: Any, index: int, length: int) -> Any:
    return table[:length, index]


def onward(line: Any, index: Any) -> Any:
    """The rest of a line, or of an array's last axis, from this item on."""
    return line[index[:-1]][index[-1] :] if isinstance(index, tuple) else line[index:]


def named(kind: Any, line: Any, at: int) -> Any:
    """A named tuple of this kind, from a line's numbers."""
    return kind._make(line[at : at + len(kind._fields)])


def keep(states: Any, slot: int, state: Any) -> None:
    """Stores a state from one call to the next, in place of the last."""
    states[slot] = state


def kept(states: Any, slot: int, start: Any, game: Any, p: Any) -> Any:
    """That state, with no reference counts, which would cost more than a trial's sums.

    Compiled code takes its type from `start(game, p)`, which is not called.
    """
    return states[slot]


def forget(states: Any, start: Any, game: Any, p: Any) -> None:
    """Frees all that were kept."""


def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Highest power first."""
    return float(np.polyval(coefficients, x))


def lanes() -> Floats:
    """Room for LANES numbers, until the caller returns."""
    return np.empty(LANES)


def wide(array: Any) -> Any:
    """A view whose items are the last axis, which must be WIDTH long. For compiled code only."""
    return array


def larger(first: float, second: float) -> float:
    """A maximum that vectorises, of numbers that are not NaN."""
    return max(first, second)
