"""Ways for one task to change the next. Each has a module's lines, and a task's expression."""

import subprocess
import sys

from tests.support import write

TOP = "import collections, decimal, functools, itertools, math, os, random, sys\nimport numpy as np"
LEAKS = {
    "a dict": ("D = {'rate': 1}", "D.update(rate=D['rate'] + n) or D['rate']"),
    "a renamed key": ("R = {'a': 1}", "R.update({[*R][0] + 'b': R.pop([*R][0])}) or len([*R][0])"),
    "a global": ("G = 0\ndef bump(n):\n    global G\n    G += n\n    return G", "bump(n)"),
    "a new global": ("", "globals().setdefault('FIRST', n)"),
    "a class attribute": ("class K:\n    seen = 0", "setattr(K, 'seen', K.seen + n) or K.seen"),
    "an instance": ("class I: x = 0\nINST = I()", "setattr(INST, 'x', INST.x + n) or INST.x"),
    "slots": (
        "class S: __slots__ = ('x',)\nSLOT = S()\nSLOT.x = 0",
        "setattr(SLOT, 'x', SLOT.x + n) or SLOT.x",
    ),
    "a default": ("def keep(n, seen=[]):\n    seen.append(n)\n    return sum(seen)", "keep(n)"),
    "a function's attribute": ("def a(): pass", "vars(a).setdefault('first', n)"),
    "a closure": (
        "def make():\n    t = 0\n    def add(n):\n        nonlocal t\n        t += n\n"
        "        return t\n    return add\nadd = make()",
        "add(n)",
    ),
    "an iterator": ("IT = iter(range(99))", "next(IT)"),
    "a counter": ("COUNT = itertools.count()", "next(COUNT)"),
    "a generator": ("GEN = (i * i for i in range(99))", "next(GEN)"),
    "an array": ("A = np.ones(3)", "np.multiply(A, n + 1, out=A).sum()"),
    "a nested array": ("N = {'a': [(np.ones(2),)]}", "N['a'][0][0].__iadd__(n).sum()"),
    "a long list": ("L = list(range(999))", "L.__setitem__(500, L[500] + n) or L[500]"),
    "a deque": ("Q = collections.deque([1, 2, 3])", "Q.rotate() or Q[0]"),
    "NumPy's generator": ("RNG = np.random.default_rng(7)", "RNG.random()"),
    "a bound method": ("draw = random.Random(7).random", "draw()"),
    "a partial": ("push = functools.partial(list.append, P := [])", "push(n) or len(P)"),
    "a cached value": ("@functools.cache\ndef c(): return [0]", "c().append(n) or sum(c())"),
    "an open file": ("F = open(__file__)", "len(F.readline())"),
    "the folder": (
        "",
        "os.makedirs('d-', exist_ok=True) or os.chdir('d-') or os.getcwd().count('/d-')",
    ),
    "the environment": ("", "int(os.environ.setdefault('LEAK', str(n)))"),
    "sys.path": ("", "sys.path.append('far') or sys.path.count('far')"),
    "a library's member": ("", "setattr(math, 'tau', math.tau + n) or math.tau"),
    "a library's setting": (
        "",
        "setattr(c_ := decimal.getcontext(), 'prec', c_.prec + n) or decimal.getcontext().prec",
    ),
    "a late import": ("", "(m := __import__('late')).SEEN.append(n) or sum(m.SEEN)"),
}


def write_job(names):
    """`f(kind, n)` does what each of these leaks does, if `kind` has that bit set."""
    tops = "\n".join(LEAKS[name][0] for name in names)
    lines = [
        f"    if kind >> {i} & 1: out.append({LEAKS[name][1]})" for i, name in enumerate(names)
    ]
    body = "\n".join(["    out = []", *lines, "    return repr([float(x) for x in out])"])
    write("late.py", "SEEN = []")
    write("leaky.py", f"{TOP}\n{tops}\n\ndef f(kind: int, n: int):\n{body}\n")


def alone(points):
    """What each (kind, n) gives in a Python of its own. A fork of one that has only imported NumPy
    is as fresh, and far quicker."""
    script = (
        "import os, numpy\n"
        f"for point in {points!r}:\n"
        "    if not os.fork():\n"
        "        import leaky\n"
        "        print(leaky.f(*point), flush=True)\n"
        "        os._exit(0)\n"
        "    os.wait()\n"
    )
    return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).splitlines()
