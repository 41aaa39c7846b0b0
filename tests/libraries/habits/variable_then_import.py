import os


def f(k: int):
    os.environ["JAX_ENABLE_X64"] = str(k % 2)
    import jax.numpy as jnp

    return str(jnp.ones(1).dtype)
