"""The compressor (SCE): a block of tokens in, a few embeddings out."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import angles, norm, rotate

BLOCK = 128  # most tokens that the encoder takes at once
RATIOS = (4, 8)
WIDTH, DEPTH, HEAD = 384, 3, 64


def linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(inputs))
    return layer


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv, self.out = linear(WIDTH, 3 * WIDTH), linear(WIDTH, WIDTH, 0.1)
        self.up, self.down = linear(WIDTH, 3 * WIDTH), linear(3 * WIDTH, WIDTH, 0.1)

    def forward(self, x: Tensor, mask: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        q, k, v = self.qkv(norm(x)).unflatten(-1, (3, -1, HEAD)).unbind(2)
        mixed = F.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v.transpose(1, 2), mask[:, None, None])
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return torch.add(x, self.down(F.gelu(self.up(norm(x)))))


class Compressor(nn.Module):
    """Encoder, pooling and a three-layer projector, on top of the generator's own token embeddings."""

    table: Tensor
    centre: Tensor
    cos: Tensor
    sin: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        size = table.shape[1]
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("centre", table.float().mean(0))
        self.register_buffer("cos", angles(BLOCK, HEAD, 1000.0).cos(), persistent=False)
        self.register_buffer("sin", angles(BLOCK, HEAD, 1000.0).sin(), persistent=False)
        self.enter = linear(size, WIDTH)
        self.position = nn.Parameter(torch.randn(BLOCK, WIDTH) * 0.1)
        self.layers = nn.ModuleList(EncoderLayer() for _ in range(DEPTH))
        # A mean over each group, with one learned map for each place in the group, so that order survives.
        self.pools = nn.ModuleList(linear(ratio * WIDTH, size, 0.7) for ratio in RATIOS)
        self.skips = nn.ParameterList(torch.full((ratio, size), 0.7 / math.sqrt(ratio)) for ratio in RATIOS)
        self.up, self.down = linear(size, size), linear(size, size, 0.1)
        self.log_gain = nn.Parameter(torch.full((size,), math.log(table.float().std().item())))

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        """For each ratio, [blocks, BLOCK / ratio, size]; a block of n tokens fills ceil(n / ratio) slots."""
        tokens = norm(self.table[ids].float() - self.centre) * mask[..., None]
        x = self.enter(tokens) + self.position
        for layer in self.layers:
            x = layer(x, mask, self.cos, self.sin)
        x = norm(x) * mask[..., None]
        outputs = []
        for ratio, pool, skip in zip(RATIOS, self.pools, self.skips, strict=True):
            slots = pool(x.unflatten(1, (-1, ratio)).flatten(2)) + (tokens.unflatten(1, (-1, ratio)) * skip).sum(2)
            outputs.append(norm(slots + self.down(F.gelu(self.up(norm(slots))))) * self.log_gain.exp())
        return outputs
