"""Sequences of tokens and slots, and the prompt. `src/context/layout.rs` builds the same one."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from .base import Markers
from .compressor import BLOCK, RATIOS

Tokens = list[int]
Snippet = tuple[Tokens, int]  # with its ratio, which is 1 for plain text


@dataclass
class Row:
    """One sequence. Where `soft` is set, the position holds (ratio, block, slot), not its token."""

    ids: Tokens = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    soft: dict[int, tuple[int, int, int]] = field(default_factory=dict)
    blocks: list[Tokens] = field(default_factory=list)

    def text(self, ids: Tokens, weight: float = 0.0) -> None:
        self.ids += ids
        self.weights += [weight] * len(ids)

    def slots(self, ratio: int, first: int, tokens: int) -> None:
        """Those for some tokens of the newest block."""
        for slot in range(first // ratio, -(-(first + tokens) // ratio)):
            self.soft[len(self.ids)] = (ratio, len(self.blocks) - 1, slot)
            self.text([0])

    def compressed(self, ids: Tokens, ratio: int) -> None:
        self.blocks.append(ids)
        self.slots(ratio, 0, len(ids))


@dataclass
class Cursor:
    """`near` runs up to it, `far` comes before that, and `earlier` before that."""

    path: Tokens
    far: Tokens
    right: Tokens
    near: Tokens
    earlier: list[Snippet] = field(default_factory=list)


def prompt(markers: Markers, at: Cursor, snippets: list[Snippet], far_weight: float = 0.0, near_weight: float = 0.0) -> Row:
    """The last of `snippets` stands nearest to the cursor, but the plain ones follow the compressed."""
    row = Row()
    row.text([markers.separator, *at.path, markers.prefix])
    for ids, ratio in at.earlier:
        if ratio == 1:
            row.text(ids)
        else:
            row.compressed(ids, ratio)
    row.text(at.far, far_weight)
    row.text([markers.suffix, *at.right])
    for ids, ratio in sorted(snippets, key=lambda snippet: snippet[1] == 1):
        if ratio == 1:
            row.text([markers.separator, *ids])
        else:
            row.compressed(ids, ratio)
    row.text([markers.middle])
    row.text(at.near, near_weight)
    return row


class Batch(NamedTuple):
    """`slot` indexes the encoder's outputs, laid out ratio by ratio, then block by block; -1 is a token."""

    ids: Tensor
    weights: Tensor
    slot: Tensor
    blocks: Tensor
    mask: Tensor

    @staticmethod
    def of(rows: list[Row], device: torch.device) -> "Batch":
        def padded(lists: list[Tokens] | list[list[float]], length: int, dtype: torch.dtype) -> Tensor:
            return torch.tensor([[*values] + [0] * (length - len(values)) for values in lists], dtype=dtype).view(-1, length)

        length, blocks = max(len(row.ids) for row in rows), [ids for row in rows for ids in row.blocks]
        first = {ratio: sum(len(blocks) * BLOCK // other for other in RATIOS if other < ratio) for ratio in RATIOS}
        slot, used = [[-1] * length for _ in rows], 0
        for slots, row in zip(slot, rows, strict=True):
            for at, (ratio, block, number) in row.soft.items():
                slots[at] = first[ratio] + (used + block) * (BLOCK // ratio) + number
            used += len(row.blocks)
        tensors = (
            padded([row.ids for row in rows], length, torch.int64),
            padded([row.weights for row in rows], length, torch.float32),
            torch.tensor(slot),
            padded(blocks, BLOCK, torch.int64),
            padded([[1] * len(ids) for ids in blocks], BLOCK, torch.bool),
        )
        return Batch(*(tensor.to(device) for tensor in tensors))

    def truth(self) -> Tensor:
        return self.ids[self.weights > 0]
