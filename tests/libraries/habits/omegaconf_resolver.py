from hydra.utils import instantiate
from omegaconf import OmegaConf


def f(k: int):
    OmegaConf.register_new_resolver("k", lambda: k)
    return str(instantiate({"_target_": "fractions.Fraction", "_args_": ["${k:}", 4]}))
