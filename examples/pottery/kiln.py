"""The kiln, and the probes inside it."""

from dataclasses import dataclass, field


@dataclass
class Kiln:
    celsius: float = 20.0
    sealed: bool = False
    shelves: list[str] = field(default_factory=list)

    def load_shelf(self, pot: str) -> None:
        self.shelves.append(pot)

    def seal_door(self) -> None:
        self.sealed = True

    def climb_to_cone(self, cone: int, hold_minutes: int) -> float:
        self.celsius = 1150.0 + 12.0 * cone + hold_minutes / 10
        return self.celsius
