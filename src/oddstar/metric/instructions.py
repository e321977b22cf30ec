"""Small operations for kernels that Numba lacks. LLVM provides them on every processor."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oddstar.kernels import kernel
from oddstar.metric import sampling

LANES = 16
"""Integers that `add_lanes` and `running_sum` take in one step."""

mix = kernel(sampling.mix)


@kernel
def random_bits(seed: np.uint64, counter: int) -> np.uint64:
    """Number `counter` of the SplitMix64 stream that starts at `seed`."""
    return mix(np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def random_below(seed: np.uint64, counter: int, limit: int) -> int:
    """A random integer in ``range(limit)``, for limits far below 2**32."""
    return np.int64(((random_bits(seed, counter) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@intrinsic
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line of ``array.flat[offset]`` ahead of its use."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + 3 * [cgutils.int32_t])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        read, keep_close, data_cache = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, read, keep_close, data_cache])

    return types.void(array, types.int64), generate


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int = LANES) -> Any:
    """A pointer to `count` values, from ``array.flat[offset]`` on."""
    data = context.make_array(kind)(context, builder, array).data
    lanes = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(data, [offset]), lanes.as_pointer())


def _in_all_lanes(builder: Any, value: Any, kind: Any) -> Any:
    first = builder.insert_element(ir.Constant(kind, None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(cgutils.int32_t, kind.count), None))


@intrinsic
def add_lanes(typing_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """``target.flat[at : at + LANES] += source.flat[start : start + LANES]``, for integers of one type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total = _lanes_at(context, builder, target, *arguments[:2])
        added = _lanes_at(context, builder, source, *arguments[2:])
        builder.store(builder.add(builder.load(total, align=1), builder.load(added, align=1)), total, align=1)

    return types.void(target, types.int64, source, types.int64), generate


@intrinsic
def running_sum(typing_context: Any, target: Any, at: Any, source: Any, start: Any, before: Any) -> Any:
    """``target.flat[at : at + LANES] = before + cumsum(source.flat[start : start + LANES])``, likewise.

    Returns the last of the sums.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = builder.load(_lanes_at(context, builder, source, *arguments[2:4]), align=1)
        zero = ir.Constant(sums.type, None)

        def pick(values: Any, lanes: list[int]) -> Any:
            """Lane number `LANES` is zero."""
            return builder.shuffle_vector(values, zero, ir.VectorType(cgutils.int32_t, LANES)(lanes))

        for half in (1, 2, 4, 8):  # The upper half of each run gets the total of its lower half.
            last = [i // half * half - 1 if i & half else LANES for i in range(LANES)]
            sums = builder.add(sums, pick(sums, last))
        carried = pick(builder.insert_element(zero, arguments[4], cgutils.int32_t(0)), LANES * [0])
        builder.store(
            builder.add(sums, carried), _lanes_at(context, builder, target, *arguments[:2]), align=1
        )
        return builder.add(arguments[4], builder.extract_element(sums, cgutils.int32_t(LANES - 1)))

    return source.dtype(target, types.int64, source, types.int64, source.dtype), generate


@intrinsic
def at_most(typing_context: Any, values: Any, start: Any, limit: Any) -> Any:
    """A uint64 whose bit i tells whether ``values.flat[start + i] <= limit``, for floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tested = builder.load(_lanes_at(context, builder, values, arguments[0], arguments[1], 64), align=1)
        limits = _in_all_lanes(builder, arguments[2], tested.type)
        return builder.bitcast(builder.fcmp_ordered("<=", tested, limits), ir.IntType(64))

    return types.uint64(values, types.int64, values.dtype), generate


@intrinsic
def bit_of_each(typing_context: Any, values: Any, start: Any, bit: Any) -> Any:
    """A uint64 whose bit i is the given `bit` of ``values.flat[start + i]``, for integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tested = builder.load(_lanes_at(context, builder, values, arguments[0], arguments[1], 64), align=1)
        shifted = builder.lshr(tested, _in_all_lanes(builder, arguments[2], tested.type))
        return builder.bitcast(builder.trunc(shifted, ir.VectorType(ir.IntType(1), 64)), ir.IntType(64))

    return types.uint64(values, types.int64, values.dtype), generate


@intrinsic
def trailing_zeros(typing_context: Any, word: Any) -> Any:
    """Position of the lowest set bit of a uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), generate


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """Number of set bits in a uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate
