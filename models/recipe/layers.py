"""What the compressor and the generator share."""

import torch
from torch import Tensor


def norm(x: Tensor, epsilon: float = 1e-5) -> Tensor:
    wide = x.float()
    return wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + epsilon)


def angles(length: int, head: int, theta: float) -> Tensor:
    frequencies: Tensor = theta ** (-torch.arange(0, head, 2) / head)
    return torch.arange(length)[:, None, None] * frequencies


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1).to(x.dtype).transpose(1, 2)
