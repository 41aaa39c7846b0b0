import mpmath
import sympy


def f(k: int):
    if k == 0:
        mpmath.mp.dps = 40
    x = sympy.Symbol("x")
    return str(mpmath.pi + 0), str(sympy.integrate(x**k, x))
