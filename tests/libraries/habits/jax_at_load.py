import jax
import jax.numpy as jnp

TABLE = jnp.arange(100.0).reshape(10, 10) @ jnp.ones(10)


def f(k: int):
    return float(jax.grad(lambda x: (TABLE * x**2).sum())(k + 1.0))
