import torch
from torch.utils.data import DataLoader, Dataset


class Squares(Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return torch.tensor([index * 1.0]), torch.rand(1)


def f(k: int):
    torch.manual_seed(k)
    loader = DataLoader(Squares(), batch_size=4, shuffle=True, num_workers=2)
    return [float((x * y).sum()) for x, y in loader]
