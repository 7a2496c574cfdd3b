"""The first firing, which turns clay into ceramic."""

from kiln import Kiln


def fire_bisque(kiln: Kiln, pots: list[str]) -> float:
    for pot in pots:
        kiln.load_shelf(pot)
    kiln.seal_door()
    peak = kiln.climb_to_cone(cone=1, hold_minutes=20)
    return peak
