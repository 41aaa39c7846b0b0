import torch

torch.set_num_threads(2)
BIG = (torch.ones(600, 600) @ torch.ones(600, 600)).exp2().isinf().sum()


def f(k: int):
    return int(BIG) + int((torch.ones(600, 600) @ torch.ones(600, 600)).cos().gt(2).sum()) + k
