"""The second firing. Line 10 is unfinished."""

from kiln import Kiln


def fire_glaze(kiln: Kiln, pots: list[str]) -> float:
    for pot in pots:
        kiln.load_shelf(pot)
    kiln.seal_door()
    peak = kiln.
    return peak
