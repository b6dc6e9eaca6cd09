"""Arithmetic on four floats at once, for kernels whose rows are short.

The compiler vectorises a loop only if it is long, which a loop over a few states is not. These
operations compile to one vector instruction each, on any CPU. They work on C-ordered float64
matrices whose width is a multiple of ``LANES``, and ``+``, ``-`` and ``*`` work on their results.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 4
# Kernels call these without the first argument, which a type checker would miss.
intrinsic: Any = extending.intrinsic
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FIRST = ir.IntType(32)(0)


def padded_width(n_columns: int) -> int:
    """Round a width up to whole lanes."""
    return -(-n_columns // LANES) * LANES


def pad_columns(array: NDArray[Any], fill: float) -> NDArray[np.float64]:
    """Copy an array, with its last axis filled out to whole lanes."""
    padded = np.full((*array.shape[:-1], padded_width(array.shape[-1])), fill, np.float64)
    padded[..., : array.shape[-1]] = array
    return padded


def pad_square(matrix: NDArray[Any], fill: float) -> NDArray[np.float64]:
    """Copy a square matrix, with both axes filled out to whole lanes."""
    return pad_columns(pad_columns(matrix.T, fill).T, fill)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_LANES = _Lanes()


def _is_matrix(kind: Any) -> bool:
    is_array = isinstance(kind, types.Array)
    return is_array and (kind.dtype, kind.ndim, kind.layout) == (types.float64, 2, "C")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    cell = cgutils.get_item_pointer(
        context, builder, kind, matrix, arguments[1:3], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(cell, _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), order)
    return builder.shuffle_vector(vector, vector, mask)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read ``matrix[row, column:column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_LANES(matrix, types.intp, types.intp), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write ``matrix[row, column:column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    signature = types.void(matrix, types.intp, types.intp, _LANES)
    return (signature, generate) if _is_matrix(matrix) else None


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    """Put one number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], _FIRST)
        return _shuffle(builder, vector, [0] * LANES)

    return _LANES(types.float64), generate


@intrinsic
def lane(_: Any, lanes: Any, position: Any) -> Any:
    """Put the number at a constant position in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], [position.literal_value] * LANES)

    is_constant = isinstance(position, types.IntegerLiteral)
    return (_LANES(_LANES, position), generate) if is_constant else None


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Take the larger number in each lane."""
    return _LANES(_LANES, _LANES), lambda _, builder, __, pair: _larger(builder, *pair)


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Take ``then`` in the lanes where ``left < right``, and ``otherwise`` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


def _fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    """Combine all lanes, leaving the result in each."""
    for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
        vector = combine(builder, vector, _shuffle(builder, vector, order))
    return vector


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Add up the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_fold(builder, arguments[0], ir.IRBuilder.fadd), _FIRST)

    return types.float64(_LANES), generate


@intrinsic
def argmax(_: Any, lanes: Any) -> Any:
    """Return the first lane that holds the largest number, and that number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        top = _fold(builder, arguments[0], _larger)
        # With "unordered", some lane matches even among NaNs, so the position is always valid.
        matches = builder.bitcast(
            builder.fcmp_unordered(">=", arguments[0], top), ir.IntType(LANES)
        )
        position = builder.cttz(builder.zext(matches, cgutils.intp_t), cgutils.true_bit)
        pair = position, builder.extract_element(top, _FIRST)
        return context.make_tuple(builder, signature.return_type, pair)

    return types.Tuple([types.intp, types.float64])(_LANES), generate


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def _(context: Any) -> Any:
        return lambda left, right: _LANES if left == right == _LANES else None

    @lower_builtin(symbol, _Lanes, _Lanes)
    def _(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        # "contract" lets a product and a sum fuse into one instruction.
        return getattr(builder, instruction)(*pair, flags=["contract"])


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
