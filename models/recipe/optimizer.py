"""Muon for matrices, and Adam for the rest."""

import torch
from torch import Tensor, nn


def orthogonal(update: Tensor) -> Tensor:
    """Muon's step: the nearest orthogonal matrix, by Newton-Schulz iteration, scaled to unit RMS."""
    tall = update.shape[-2] > update.shape[-1]
    x = update.mT if tall else update
    x = (x / (x.norm(dim=(-2, -1), keepdim=True) + 1e-12)).to(torch.bfloat16 if x.is_cuda else x.dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
    return torch.mul(x.mT if tall else x, x.shape[-1] ** 0.5)


def step_size(name: str, parameter: Tensor) -> float:
    if name.startswith("generator"):
        return 2e-3 if ".a." in name else 5e-4
    return 0.01 / float(parameter.shape[1] ** 0.5) if name.endswith("weight") else 5e-3 if "gain" in name else 1e-3


class Optimizer:
    def __init__(self, model: nn.Module) -> None:
        self.parameters = dict(model.named_parameters())
        self.state = {f"mean.{name}": torch.zeros_like(value) for name, value in self.parameters.items()}
        for name, value in self.parameters.items():
            if not (name.endswith("weight") or name.startswith("generator")):
                self.state[f"square.{name}"] = torch.zeros_like(value)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Changes the parameters that have a gradient."""
        nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
        for name, parameter in self.parameters.items():
            if parameter.grad is not None:
                gradient, square = parameter.grad.nan_to_num(0, 0, 0), self.state.get(f"square.{name}")
                mean = self.state[f"mean.{name}"].lerp_(gradient, 0.05)
                if square is None:
                    update = orthogonal(gradient.lerp(mean, 0.95))
                else:
                    update = mean / (square.lerp_(gradient * gradient, 0.01).sqrt() + 1e-10)
                parameter.sub_(update, alpha=rate * step_size(name, parameter))
                parameter.grad = None
