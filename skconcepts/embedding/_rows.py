"""Steps on whole rows of float32 matrices, for the training kernels.

``_core.lanes`` gives a kernel single vector instructions. Each step here is a whole loop of them,
sixteen floats at a time, which keeps the kernels short and quick to compile. Matrices come from
``make_rows``, and all that meet in a step have the same width.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from skconcepts._core.aligned import LINE_BYTES, aligned_zeros
from skconcepts._core.lanes import intrinsic

Rows = NDArray[np.float32]

# How many noise words one call of ``contrast`` handles.
NOISE_GROUP = 5
_LINE = LINE_BYTES // 4  # floats in a cache line
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_ROWS = types.Array(types.float32, 2, "C")
_CODES = types.Array(types.int32, 1, "C")
# Padé's approximant of tanh(x) / x, in powers of x². The error is under 1e-4 up to the limit,
# where the approximation of tanh reaches 1.
_TANH_ABOVE, _TANH_BELOW, _TANH_LIMIT = (1, 378, 17325, 135135), (28, 3150, 62370, 135135), 4.97


def make_rows(n_rows: int, n_columns: int) -> Rows:
    """Return zeros, with each row filled out to whole cache lines and starting on one."""
    return aligned_zeros((n_rows, -(-n_columns // _LINE) * _LINE), np.float32)


def random_rows(n_rows: int, n_columns: int, rng: np.random.Generator) -> Rows:
    """Like ``make_rows``, with small uniform numbers in the columns that are asked for."""
    rows = make_rows(n_rows, n_columns)
    rng.random(dtype=np.float32, out=rows)
    rows -= 0.5
    rows *= 2 / n_columns
    rows[:, n_columns:] = 0
    return rows


class _Writer:
    """Writes the instructions of one step."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        # "contract" lets a product and a sum fuse into one instruction.
        self.add = partial(builder.fadd, flags=["contract"])
        self.multiply = partial(builder.fmul, flags=["contract"])

    def cell(self, kind: Any, array: Any, *index: Any) -> Any:
        view = self.context.make_array(kind)(self.context, self.builder, array)
        checked = self.context.enable_boundscheck
        return cgutils.get_item_pointer(
            self.context, self.builder, kind, view, index, boundscheck=checked
        )

    def row(self, matrix: Any, row: Any) -> Any:
        start = self.cell(_ROWS, matrix, row, cgutils.intp_t(0))
        return self.builder.bitcast(start, ir.VectorType(_FLOAT, _LINE).as_pointer())

    @contextmanager
    def lines(self, matrix: Any) -> Iterator[Any]:
        """Loop over the cache lines of a row."""
        shape = self.context.make_array(_ROWS)(self.context, self.builder, matrix).shape
        count = self.builder.udiv(self.builder.extract_value(shape, 1), cgutils.intp_t(_LINE))
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index
            latch = self.builder.block
        # Rows are a few lines long: unrolling would cost time, to compile and to run.
        module = self.builder.module
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        loop_id = module.add_metadata([ir.MetaDataString(module, latch.name), hint])
        loop_id.operands = (loop_id, hint)
        latch.terminator.set_metadata("llvm.loop", loop_id)

    def load(self, row: Any, line: Any) -> Any:
        return self.builder.load(self.builder.gep(row, [line]), align=4)

    def store(self, row: Any, line: Any, value: Any) -> None:
        self.builder.store(value, self.builder.gep(row, [line]), align=4)

    def pick(self, left: Any, right: Any, lanes: Any) -> Any:
        lanes = list(lanes)
        mask = ir.Constant(ir.VectorType(_INT, len(lanes)), lanes)
        return self.builder.shuffle_vector(left, right, mask)

    def vector(self, numbers: list[Any]) -> Any:
        result = ir.Constant(ir.VectorType(numbers[0].type, len(numbers)), None)
        for lane, number in enumerate(numbers):
            result = self.builder.insert_element(result, number, _INT(lane))
        return result

    def repeat(self, number: Any, size: int = _LINE) -> Any:
        single = self.vector([number])
        return self.pick(single, single, [0] * size)

    def dots(self, matrix: Any, row: Any, others: list[Any]) -> Any:
        """Return eight lanes, which start with the row's products with up to eight others."""
        zero = ir.Constant(ir.VectorType(_FLOAT, _LINE), None)
        sums = [cgutils.alloca_once_value(self.builder, zero) for _ in others]
        with self.lines(matrix) as line:
            own = self.load(row, line)
            for total, other in zip(sums, others, strict=True):
                product = self.multiply(own, self.load(other, line))
                self.builder.store(self.add(self.builder.load(total), product), total)
        wide = [self.builder.load(total) for total in sums]
        parts = [self.add(self.pick(v, v, range(8)), self.pick(v, v, range(8, 16))) for v in wide]
        for _ in range(3):  # each round adds neighbouring lanes, and packs two vectors into one
            parts += parts[-1:] * (len(parts) % 2)
            parts = [
                self.add(self.pick(a, b, range(0, 16, 2)), self.pick(a, b, range(1, 16, 2)))
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    def tanh(self, x: Any) -> Any:
        def constant(number: float) -> Any:
            return ir.Constant(x.type, [float(number)] * x.type.count)

        def polynomial(coefficients: tuple[int, ...]) -> Any:
            value = constant(coefficients[0])
            for coefficient in coefficients[1:]:
                value = self.add(self.multiply(value, square), constant(coefficient))
            return value

        for sign, limit in ((">", constant(_TANH_LIMIT)), ("<", constant(-_TANH_LIMIT))):
            x = self.builder.select(self.builder.fcmp_ordered(sign, x, limit), limit, x)
        square = self.multiply(x, x)
        return self.builder.fdiv(self.multiply(x, polynomial(_TANH_ABOVE)), polynomial(_TANH_BELOW))


def _step(signature: Any, write: Callable[..., Any]) -> Any:
    """Pair a signature with a function of a ``_Writer`` and the arguments."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = write(_Writer(context, builder), *arguments)
        return context.get_dummy_value() if result is None else result

    return signature, generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Start to bring a row into the cache."""

    def write(w: _Writer, matrix: Any, row: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(w.builder.module, kind, "llvm.prefetch.p0")
        start = w.row(matrix, row)
        with w.lines(matrix) as line:
            address = w.builder.bitcast(w.builder.gep(start, [line]), cgutils.voidptr_t)
            w.builder.call(function, [address, _INT(1), _INT(3), _INT(1)])

    return _step(types.void(_ROWS, types.intp), write)


@intrinsic
def mix(_: Any, keep: Any, target: Any, i: Any, take: Any, source: Any, j: Any) -> Any:
    """Set ``target[i]`` to ``keep * target[i] + take * source[j]``."""

    def write(w: _Writer, keep: Any, target: Any, i: Any, take: Any, source: Any, j: Any) -> None:
        own, other, keep, take = w.row(target, i), w.row(source, j), w.repeat(keep), w.repeat(take)
        with w.lines(target) as line:
            kept, taken = w.multiply(keep, w.load(own, line)), w.multiply(take, w.load(other, line))
            w.store(own, line, w.add(kept, taken))

    term = (types.float32, _ROWS, types.intp)
    return _step(types.void(*term, *term), write)


@intrinsic
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Return ``left[i] @ right[j]``."""

    def write(w: _Writer, left: Any, i: Any, right: Any, j: Any) -> Any:
        return w.builder.extract_element(w.dots(left, w.row(left, i), [w.row(right, j)]), _INT(0))

    return _step(types.float32(_ROWS, types.intp, _ROWS, types.intp), write)


@intrinsic
def contrast(
    _: Any,
    inputs: Any,
    row: Any,
    outputs: Any,
    word: Any,
    word_rate: Any,
    noise: Any,
    start: Any,
    n_noise: Any,
    noise_rate: Any,
) -> Any:
    """Take a step of logistic regression: ``inputs[row]`` goes with ``outputs[word]``, not noise.

    The noise words are the first ``n_noise`` of ``noise[start:start + NOISE_GROUP]``, less any that
    is the word itself. Both matrices change.
    """

    def write(w: _Writer, inputs: Any, row: Any, outputs: Any, word: Any, *rest: Any) -> None:
        word_rate, noise, start, n_noise, noise_rate = rest
        builder, zero = w.builder, _FLOAT(0)
        own, others, rates = w.row(inputs, row), [w.row(outputs, word)], [word_rate]
        for k in map(cgutils.intp_t, range(NOISE_GROUP)):
            other = builder.load(w.cell(_CODES, noise, builder.add(start, k)))
            other = builder.sext(other, cgutils.intp_t)
            counts = builder.and_(
                builder.icmp_signed("<", k, n_noise), builder.icmp_signed("!=", other, word)
            )
            others.append(w.row(outputs, other))
            rates.append(builder.select(counts, noise_rate, zero))
        # label - sigmoid(x) = (sign - tanh(x / 2)) / 2
        half, signs = w.repeat(_FLOAT(0.5), 8), w.vector([_FLOAT(1), *[_FLOAT(-1)] * 7])
        errors = builder.fsub(signs, w.tanh(w.multiply(half, w.dots(inputs, own, others))))
        steps = w.multiply(errors, w.multiply(half, w.vector([*rates, zero, zero])))
        gains = [w.pick(steps, steps, [k] * _LINE) for k in range(len(others))]
        with w.lines(inputs) as line:
            before = after = w.load(own, line)
            for gain, other in zip(gains, others, strict=True):
                theirs = w.load(other, line)
                after = w.add(after, w.multiply(gain, theirs))
                w.store(other, line, w.add(theirs, w.multiply(gain, before)))
            w.store(own, line, after)

    pair = (_ROWS, types.intp, _ROWS, types.intp, types.float32)
    return _step(types.void(*pair, _CODES, types.intp, types.intp, types.float32), write)
