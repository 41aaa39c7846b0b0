import jax
import jax.numpy as jnp


def f(k: int):
    if k == 0:
        jax.config.update("jax_enable_x64", True)
    return float(jax.jit(lambda x: (x / 3).sum())(jnp.arange(5.0) + k))
