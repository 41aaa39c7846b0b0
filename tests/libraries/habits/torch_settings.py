import torch

MODEL = torch.nn.Linear(2, 1)
torch.nn.init.ones_(MODEL.weight)
torch.nn.init.zeros_(MODEL.bias)


@torch.jit.script
def double(x):
    return 2 * x


def f(k: int):
    if k == 0:
        torch.set_default_dtype(torch.float64)
    optimizer = torch.optim.Adam(MODEL.parameters())
    MODEL(torch.ones(2, dtype=torch.float32)).backward()
    optimizer.step()
    return MODEL.weight.tolist(), str(double(torch.ones(1)).dtype)
