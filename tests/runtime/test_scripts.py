"""What a script or a notebook has imported and set reaches the tasks, and nothing else does."""

from pathlib import Path

import pytest

from tests.support import python, values, write

SWEEP = "triptych.sweep(f, report=False)"
THIRD = "import decimal, triptych\ndef f(): return len(str(decimal.Decimal(1) / 3)) - 2\n"
SETTINGS = {
    "an assignment": f"decimal.getcontext().prec = DIGITS\n{SWEEP}",
    "a call": f"decimal.setcontext(decimal.Context(DIGITS))\n{SWEEP}",
    "behind the guard": (
        f"if __name__ == '__main__':\n    decimal.getcontext().prec = DIGITS\n    {SWEEP}"
    ),
    "in main": (
        f"def main(n):\n    decimal.setcontext(decimal.Context(n))\n    {SWEEP}\nmain(DIGITS)"
    ),
    "in a set-up": f"def setup(): decimal.setcontext(decimal.Context(DIGITS))\nsetup()\n{SWEEP}",
    "in a block": f"with decimal.localcontext(prec=DIGITS):\n    {SWEEP}",
    "in a branch": (
        "if DIGITS > 0: decimal.setcontext(decimal.Context(DIGITS))\n"
        f"else: decimal.setcontext(decimal.Context(1))\n{SWEEP}"
    ),
    "by an import": f"import precise\n{SWEEP}",
    "at a guarded top level": (
        f"setattr(decimal.getcontext(), 'prec', DIGITS)\nif __name__ == '__main__':\n    {SWEEP}"
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(c, marks=[pytest.mark.slow] * (n > 2)) for n, c in enumerate(SETTINGS)]
)
def test_a_setting_reaches_the_tasks_and_counts_as_code(case):
    for digits in (40, 9):
        write("precise.py", f"import decimal\ndecimal.getcontext().prec = {digits}")
        python(f"{THIRD}DIGITS = {digits}\n{SETTINGS[case]}")
        assert values() == [digits]


def test_no_other_statement_is_replayed():
    python(
        "import atexit, logging, pathlib, numpy as np, triptych\n"
        "print('once', file=open('log', 'a'))\n"
        "np.savetxt(log := open('log', 'a'), [1], '%d'), log.close()\n"
        "logging.basicConfig(filename='own.log', filemode='w')\nlogging.warning('kept')\n"
        f"def f(): return np.geterr()['over']\n{SWEEP}\nnp.seterr(over='raise')"
    )
    assert values() == ["warn"] and Path("log").read_text() == "once\n1\n"
    assert "kept" in Path("own.log").read_text()


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_a_scripts_function_can_go_to_a_pool(method):
    python(
        "import multiprocessing as mp, triptych\ndef square(x): return x * x\n"
        f"def f():\n    with mp.get_context('{method}').Pool(1) as pool:\n"
        f"        return sum(pool.map(square, [2, 3]))\nif __name__ == '__main__':\n    {SWEEP}"
    )
    assert values() == [13]


@pytest.mark.libraries
def test_a_notebooks_imports_and_options_reach_the_tasks():
    from tests.notebook import kernel

    entry = "gymnasium.envs.classic_control:CartPoleEnv"
    write(
        "my_envs.py",
        f"import gymnasium\ngymnasium.register('Mine-v0', '{entry}', max_episode_steps=7)",
    )
    with kernel() as cell:
        cell("import gymnasium, mpmath, triptych, my_envs\nfrom mpmath import mpf")
        cell("mpmath.mp.dps = 40")
        cell(
            "def f():\n    steps = gymnasium.make('Mine-v0').spec.max_episode_steps\n"
            "    return steps, float(mpf(1) + mpf(10)**-20 - 1)"
        )
        cell(SWEEP)
    assert (values("value_0"), values("value_1")) == ([7], [pytest.approx(1e-20, abs=1e-30)])


@pytest.mark.slow
def test_a_hydra_apps_top_level_reaches_its_jobs():
    write(
        "app.py",
        "import decimal, hydra\nsetattr(decimal.getcontext(), 'prec', 5)\n"
        "@hydra.main(version_base=None)\ndef main(cfg): return str(decimal.Decimal(cfg.x) / 3)\n"
        "if __name__ == '__main__':\n    main()",
    )
    python(
        "import subprocess, sys\nsubprocess.check_call([sys.executable, "
        "'app.py', '-m', '+x=1,2', 'hydra/launcher=triptych'])"
    )
    assert values() == ["0.33333", "0.66667"]
