import ctypes
from functools import partial
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
from scipy import ndimage

from tests.benchmarks.measure import Figure, inline, ratio, seconds, usage
from triptych.jobs.life.automaton.evolve import advance, engine_for, evolve
from triptych.jobs.life.automaton.layout import place, population
from triptych.jobs.life.automaton.rules import parse_rule
from triptych.jobs.life.automaton.stepper import compile_stepper

CHAOS = parse_rule("3/4/4/4")


@numba.njit
def spin(engine, pairs):
    for _ in range(pairs):
        advance(engine, engine.start, engine.ring[0])
        advance(engine, engine.ring[0], engine.start)


def scipy_step(world):
    total = ndimage.convolve(world, np.ones((3, 3, 3), np.uint8), mode="constant")
    return ((total == 4) | ((total == 5) & (world == 1))).view(np.uint8)


def numpy_step(world):
    total = np.pad(world, 1)
    total = total[2:] + total[1:-1] + total[:-2]
    total = total[:, 2:] + total[:, 1:-1] + total[:, :-2]
    total = total[..., 2:] + total[..., 1:-1] + total[..., :-2]
    return ((total == 4) | ((total == 5) & (world == 1))).view(np.uint8)


def busy_world(size):
    return (np.random.default_rng(0).random((size,) * 3) < 0.18).view(np.uint8)


def peer_rate(step, size):
    world = busy_world(size)
    return size**3 / seconds(lambda: step(world), max(2, 10**7 // size**3))


def kernel_rate(size, stepper):
    engine = engine_for(size, False, CHAOS, 1, 0)._replace(address=stepper.address)
    place(engine.layout, np.argwhere(busy_world(size)).astype(np.int16), engine.start)
    pairs = 2 * 10**9 // size**3
    spent = seconds(lambda: spin(engine, pairs), 6)
    assert population(engine.start, engine.layout.inside) > size**3 / 10
    return 2 * pairs * size**3 / spent


def avx2_operations_a_second():
    """Twelve independent chains of XOR, which is as fast as this core does vector logic."""
    llvm.initialize_native_asmparser()
    body = "; ".join(f"vpxor %ymm15, %ymm{n}, %ymm{n}" for n in list(range(12)) * 10)
    code = f"mov $$10000000, %rax; 1: {body}; dec %rax; jnz 1b; vzeroupper"
    module = llvm.parse_assembly(
        f'define void @f() {{ call void asm sideeffect "{code}", "~{{rax}}"() ret void }}'
    )
    machine = llvm.Target.from_default_triple().create_target_machine(features="+avx2")
    engine = llvm.create_mcjit_compiler(module, machine)
    return 1.2e9 / seconds(ctypes.CFUNCTYPE(None)(engine.get_function_address("f")), 5)


def kernels():
    assert np.array_equal(scipy_step(busy_world(9)), numpy_step(busy_world(9)))
    for size in (25, 64, 256):
        scipy = peer_rate(scipy_step, size)
        for name, rule in (("any rule", None), ("one rule", CHAOS)):
            stepper = compile_stepper(size, "", rule)
            pairs = [(kernel_rate(size, stepper), peer_rate(numpy_step, size)) for _ in range(3)]
            ours, numpy = np.array(pairs).T / 1e9
            figure = ratio(f"life {size}³ {name}, over NumPy", ours, numpy, unit="G updates/s")
            detail = f"{figure.detail}; scipy {scipy / 1e9:.3f}"
            if llvm.get_host_cpu_features().get("avx2"):
                narrow = compile_stepper(size, "", rule, wide=False)
                limit = 256 * avx2_operations_a_second() / narrow.operations
                own = kernel_rate(size, narrow)
                detail += f"; AVX2 alone {own / 1e9:.0f}, {own / limit:.0%} of its limit"
            yield figure._replace(detail=detail)


def run_rate(size, in_slabs, stepper):
    """A whole run of 200 steps or more, with its search for a cycle."""
    steps = max(200, 2 * 10**10 // size**3)
    engine = engine_for(size, False, CHAOS, steps, 0, in_slabs)._replace(address=stepper.address)
    one, other = np.random.default_rng(0).integers(0, 2**32, (2, *engine.start.shape), np.uint32)
    engine.start[:] = one & other & engine.layout.inside
    spent = seconds(partial(evolve, engine, steps, np.empty(0, np.int64)), 2)
    assert population(engine.ring[0], engine.layout.inside) > size**3 / 10
    return steps * size**3 / spent


def passes():
    for size in (256, 512, 1000):
        stepper = compile_stepper(size, "", CHAOS)
        rates = [[run_rate(size, own, stepper) / 1e9 for own in (True, False)] for _ in range(2)]
        name = f"life {size}³ one rule, 30 steps a pass over one"
        yield ratio(name, *zip(*rates, strict=True), unit="G updates/s")
        if llvm.get_host_cpu_features().get("avx2"):
            narrow = compile_stepper(size, "", CHAOS, wide=False)
            limit = 256 * avx2_operations_a_second() / narrow.operations
            share = 100 * run_rate(size, True, narrow) / limit
            yield Figure("… with AVX2 alone, the share of the core's limit", share, "%", 50)


def decay():
    rule = parse_rule("Pyroclastic")
    following = np.zeros((rule.states, 28), np.uint8)
    following[2:] = (np.arange(3, rule.states + 1) % rule.states)[:, None]
    following[0] = rule.birth >> np.arange(28) & 1
    following[1] = 2 - (rule.survival << 1 >> np.arange(28) & 1)

    def numpy_aged(world):
        total = np.pad(world == 1, 1).view(np.uint8)
        total = total[2:] + total[1:-1] + total[:-2]
        total = total[:, 2:] + total[:, 1:-1] + total[:, :-2]
        total = total[..., 2:] + total[..., 1:-1] + total[..., :-2]
        return following.take(world * np.uint16(28) + total)

    for size in (25, 64, 256):
        engine = engine_for(size, False, rule, 10**9, 1)
        place(engine.layout, np.argwhere(busy_world(size)).astype(np.int16), engine.start)
        spin(engine, 1)
        assert population(engine.start, engine.layout.inside) == np.sum(
            numpy_aged(numpy_aged(busy_world(size))) == 1
        )
        pairs = 10**9 // size**3
        rates = [
            (
                2 * pairs * size**3 / seconds(partial(spin, engine, pairs), 3),
                peer_rate(numpy_aged, size),
            )
            for _ in range(3)
        ]
        yield ratio(
            f"life {size}³ with 10 states, over NumPy",
            *np.array(rates).T / 1e9,
            10,
            unit="G updates/s",
        )


def census():
    """The target is 2,500 soups a second where scipy does 0.04 G updates, and scales with it."""
    keys = "job=life", "job.rule=4555", "job.census=true"
    inline(*keys)
    target = round(2500 * peer_rate(scipy_step, 25) / 0.04e9, -2)
    for region in (50, 100):
        spent = seconds(
            lambda region=region: inline(*keys, "job.soups=20000", f"job.region={region}")
        )
        yield Figure(
            f"life census, 4555 at 30%, region {region}", 20_000 / spent, "soups/s", target
        )


def atlas():
    yield Figure(
        "life atlas on two workers, start to report",
        usage("run", "experiment=life_atlas", "executor.workers=2").seconds,
        "s",
        at_most=300,
    )
    spent, (page,) = usage("report").seconds, Path().glob("results/*/report.html")
    yield Figure(
        "… its report", page.stat().st_size / 1e6, "MB", at_most=15, detail=f"{spent:.1f} s"
    )


def large_world():
    used = usage(
        "run", "job=life", "job.size=512", "job.region=100", "job.soups=1", "executor=inline"
    )
    yield Figure(
        "life 512³, peak memory",
        used.driver_gb,
        "GB",
        at_most=1,
        detail=f"200 steps in {used.seconds:.1f} s",
    )


BENCHMARKS = (kernels, passes, decay, census, atlas, large_world)
