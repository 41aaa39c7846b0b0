"""Compiles one step of a world to machine code, for its size and, if that pays, its rule.

The code walks along z with a vector of rows. It adds up each new plane's 3 x 3 once, keeps the sums
of the two planes before in registers, and decides the middle plane from all three:

    for each block of planes, word and vector of rows:
        for z:  total = below + middle + above;  target[z] = rule(source[z], total)

It is written in LLVM's terms because that compiles in hundredths of a second and uses the widest
vectors there are. It also returns a hash of the source, which is nearly free here. The hashes of
a world's parts add up to that of the whole, wherever it is cut.
"""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from llvmlite import ir

from triptych.sdk.kernels import compiling, primitive

from .bit_slicing import Bits, add, any_rule, one_rule
from .layout import dimensions
from .rules import NEIGHBOURHOODS, Rule

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_BLOCK_BYTES = 1 << 17
"""A block of planes this large stays in the cache while every vector of rows walks through it."""


class Stepper(NamedTuple):
    """The machine code for one step of a world, which `step` calls by its address."""

    address: int
    owner: Any
    """LLVM's engine. The code lives as long as this does."""
    operations: int
    """The vector instructions written for one vector of cells."""


def _signature() -> Any:
    """Return a stepper's LLVM function type.

    It is not a global, as LLVM's types change when used, and a kernel's cache key would too.
    """
    return ir.FunctionType(ir.IntType(64), [ir.IntType(32).as_pointer()] * 3 + [ir.IntType(64)] * 2)


@primitive
def step(
    _: Any, address: Any, source: Any, target: Any, coefficients: Any, first: Any, end: Any
) -> Any:
    """Step the planes from `first` up to `end`, which are at least one, and return their hash.

    Only kernels can call this. A world is an array, or the address of its first word.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = zip(signature.args[1:4], args[1:4], strict=True)
        pointers = [
            builder.inttoptr(value, ir.IntType(32).as_pointer())
            if isinstance(kind, numba.types.Integer)
            else context.make_array(kind)(context, builder, value).data
            for kind, value in arrays
        ]
        code = builder.inttoptr(args[0], _signature().as_pointer())
        return builder.call(code, [*pointers, *args[4:]])

    return numba.uint64(address, source, target, coefficients, numba.int64, numba.int64), generate


@lru_cache(maxsize=64)
@compiling()
def compile_stepper(
    extent: int, neighbourhood: str, rule: Rule | None, wide: bool = True
) -> Stepper:
    """Compile the step for a world of `extent` cells a side. `wide` allows AVX-512.

    If `rule` is None, the code takes any rule's coefficients when it is called.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    features.update({name: False for name in features if "avx512" in name and not wide})
    lanes = 16 if features.get("avx512f") else 8
    writer = _Writer(extent, neighbourhood, rule, lanes)
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=features.flatten(), opt=2, jit=True
    )
    module = llvm.parse_assembly(str(writer.builder.module))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return Stepper(engine.get_function_address("step"), engine, _operations(str(module)))


def _operations(listing: str) -> int:
    """Count the vector logic and shifts in the innermost loop, which is the longest block."""
    names = ("= and <", "= or <", "= xor <", "= shl <", "= lshr <", "@llvm.x86", "= or disjoint <")
    return max(sum(map(block.count, names)) for block in listing.split("\n\n"))


class _Writer:
    def __init__(self, extent: int, neighbourhood: str, rule: Rule | None, lanes: int) -> None:
        function = ir.Function(ir.Module(), _signature(), "step")
        for argument in function.args[:3]:
            argument.add_attribute("noalias")
        self.builder = b = ir.IRBuilder(function.append_basic_block())
        self._source, self._target, self._coefficients, lowest, highest = function.args
        self._extent, self._rule, self._vector = extent, rule, ir.VectorType(_I32, lanes)
        _, self._words, self._slots = dimensions(extent)
        self._plane = self._words * self._slots
        self._cells = [*NEIGHBOURHOODS[neighbourhood], (0, 0, 0)]
        self._hash = self._variable(Bits(b, ir.Constant(ir.VectorType(_I64, lanes // 2), None)))
        depth = max(16, _BLOCK_BYTES // (4 * self._plane))
        with self._loop(lowest, highest, depth) as first:
            end = b.add(first, _I64(depth))
            end = b.select(b.icmp_signed("<", end, highest), end, highest)
            with (
                self._loop(_I64(0), _I64(self._words), 1) as word,
                self._loop(_I64(0), _I64(extent), lanes) as y,
            ):
                self._walk(word, y, first, end)
        b.ret(self._folded_hash())

    def _walk(self, word: Any, y: Any, first: Any, end: Any) -> None:
        b, last = self.builder, _I64(self._words - 1)
        is_first, is_last = b.icmp_signed("==", word, _I64(0)), b.icmp_signed("==", word, last)
        before = b.select(is_first, last, b.sub(word, _I64(1)))
        after = b.select(is_last, _I64(0), b.add(word, _I64(1)))
        starts = [b.add(b.mul(own, _I64(self._slots)), y) for own in (before, word, after)]
        shifts = [self._splat(b.zext(edge, _I32)).value for edge in (is_first, is_last)]
        inside = self._inside(word, y)

        def plane_sum(plane: Any, dz: int) -> list[Bits]:
            """Return what this plane adds to the totals of the cells that see it at `dz`."""
            columns = []
            for dx in (-1, 0, 1):
                start = b.add(b.mul(plane, _I64(self._plane)), starts[dx + 1])
                rows = [dy for dy in (-1, 0, 1) if (dx, dy, dz) in self._cells]
                column = add([[self._load(b.add(start, _I64(dy)))] for dy in rows], len(rows))
                if dx:
                    shift, by = (b.shl, shifts[0]) if dx < 0 else (b.lshr, shifts[1])
                    column = [Bits(b, shift(bits.value, by)) for bits in column]
                columns.append(column)
            return add(columns, sum(cell[2] == dz for cell in self._cells))

        second = b.add(first, _I64(1))
        opening = (plane_sum(first, -1), plane_sum(second, 0), plane_sum(second, -1))
        carried = [[self._variable(bits) for bits in number] for number in opening]
        with self._loop(second, b.add(end, _I64(1)), 1) as plane:
            below, middle, next_below = ([Bits(b, b.load(v)) for v in own] for own in carried)
            above = b.add(plane, _I64(1))
            total = add([below, middle, plane_sum(above, 1)], len(self._cells))
            following = (next_below, plane_sum(above, 0), plane_sum(above, -1))
            for variables, number in zip(carried, following, strict=True):
                for variable, bits in zip(variables, number, strict=True):
                    b.store(bits.value, variable)
            at = b.add(b.mul(plane, _I64(self._plane)), starts[1])
            cell = self._load(at)
            b.store((self._decide(cell, total) & inside).value, self._pointer(self._target, at), 4)
            self._absorb(cell, at)

    def _decide(self, cell: Bits, total: list[Bits]) -> Bits:
        if self._rule:
            return one_rule(self._rule, cell, total)

        def coefficient(index: int) -> Bits:
            return self._splat(
                self.builder.load(self.builder.gep(self._coefficients, [_I64(index)]))
            )

        return any_rule(coefficient, 2 * (len(self._cells) + 1), [cell, *total])

    def _inside(self, word: Any, y: Any) -> Bits:
        """Return a mask of the bits of this vector that are cells, and not padding."""
        b = self.builder
        bits = b.sdiv(b.sub(_I64(self._extent + self._words - 1), word), _I64(self._words))
        row = self._splat(b.trunc(b.sub(b.shl(_I64(1), bits), _I64(1)), _I32))
        lanes = ir.Constant(self._vector, list(range(self._vector.count)))
        rows_left = self._splat(b.trunc(b.sub(_I64(self._extent), y), _I32)).value
        return Bits(
            b, b.select(b.icmp_signed("<", lanes, rows_left), row.value, row.filled(0).value)
        )

    def _absorb(self, cell: Bits, at: Any) -> None:
        """Add a vector to the hash: the product of each two words, once their place has keyed them.

        This is NH, from Black, Halevi, Krawczyk, Krovetz and Rogaway, "UMAC", CRYPTO 1999.
        """
        b, total = self.builder, self.builder.load(self._hash)
        key = b.mul(at, _I64(0x1E3779B97F4A7C15))
        key = b.mul(b.xor(key, b.lshr(key, _I64(32))), _I64(0x3F58476D1CE4E5B9))
        keys = b.bitcast(self._splat(key, total.type).value, self._vector)
        pairs = Bits(b, b.bitcast(b.add(cell.value, keys), total.type))
        low, high = pairs & pairs.filled(0xFFFFFFFF), b.lshr(pairs.value, pairs.filled(32).value)
        b.store(b.add(total, b.mul(low.value, high)), self._hash)

    def _folded_hash(self) -> Any:
        b, total = self.builder, self.builder.load(self._hash)
        wide, lanes = total.type, total.type.count
        weights = ir.Constant(wide, [pow(0x9E3779B97F4A7C15, i + 1, 1 << 63) for i in range(lanes)])
        summed = ir.Function(
            b.module, ir.FunctionType(_I64, [wide]), f"llvm.vector.reduce.add.v{lanes}i64"
        )
        return b.call(summed, [b.mul(total, weights)])

    def _load(self, index: Any) -> Bits:
        return Bits(self.builder, self.builder.load(self._pointer(self._source, index), align=4))

    def _pointer(self, base: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(base, [index]), self._vector.as_pointer())

    def _splat(self, word: Any, vector: Any = None) -> Bits:
        b, vector = self.builder, self._vector if vector is None else vector
        first = b.insert_element(ir.Constant(vector, None), word, _I32(0))
        lanes = ir.Constant(ir.VectorType(_I32, vector.count), None)
        return Bits(b, b.shuffle_vector(first, first, lanes))

    def _variable(self, initial: Bits) -> Any:
        with self.builder.goto_entry_block():
            variable = self.builder.alloca(initial.value.type)
        self.builder.store(initial.value, variable)
        return variable

    @contextlib.contextmanager
    def _loop(self, start: Any, stop: Any, stride: int) -> Iterator[Any]:
        """Write a loop around the block's code, and yield its index. It runs at least once."""
        b = self.builder
        entry, body = b.block, b.append_basic_block()
        b.branch(body)
        b.position_at_end(body)
        index = b.phi(_I64)
        index.add_incoming(start, entry)
        yield index
        following, done = b.add(index, _I64(stride)), b.append_basic_block()
        index.add_incoming(following, b.block)
        b.cbranch(b.icmp_signed("<", following, stop), body, done)
        b.position_at_end(done)
