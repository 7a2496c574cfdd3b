"""Draws the plots in docs/ from the tables beside them, so that each figure is written once.

python3 benches/plot.py
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
WIDTH, HEIGHT, MARGIN = 760, 420, 56


@dataclass
class Point:
    name: str
    milliseconds: float
    exact: float


def table(page: str, column: str) -> list[dict[str, str]]:
    """The rows of the page's table that has this column."""
    blocks = (DOCS / page).read_text(encoding="utf-8").split("\n\n")
    lines = next(block for block in blocks if f"| {column} |" in block).splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def number(cell: str) -> float:
    return float(cell.replace(",", ""))


def text(at_x: float, at_y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{at_x:.0f}" y="{at_y + 4:.0f}" text-anchor="{anchor}">{escape(str(words))}</text>'


def save(name: str, parts: list[str]) -> None:
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12">'
    background = f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    (DOCS / name).write_text("\n".join([opening, background, *parts, "</svg>\n"]), encoding="utf-8")


def waits() -> list[str]:
    def x(milliseconds: float) -> float:
        return 190 + (math.log10(max(milliseconds, 0.1)) + 1) / 5 * (WIDTH - 190 - MARGIN / 2)

    parts = [text(WIDTH / 2, HEIGHT - 16, "Milliseconds, from the median (dot) to the 95th percentile")]
    for time in (1, 10, 100, 1000, 10000):
        parts += [f'<path d="M{x(time):.0f} 40V{HEIGHT - MARGIN}" stroke="#ddd"/>', text(x(time), HEIGHT - MARGIN + 12, time)]
    rows = table("performance.md", "Wait after, in ms")
    for at, (name, colour) in enumerate({"repolc": "#1f6feb", "llama.vim": "#bc4c00"}.items()):
        parts += [f'<circle cx="{200 + 90 * at}" cy="20" r="4" fill="{colour}"/>', text(210 + 90 * at, 20, name, "start")]
        for line, row in enumerate(rows):
            (median, high), y = (x(number(cell)) for cell in row[name].split("/")), 62 + 54 * line + 14 * at
            parts += [f'<path d="M{median:.0f} {y}H{high:.0f}" stroke="{colour}" stroke-width="2"/>']
            parts += [f'<circle cx="{median:.0f}" cy="{y}" r="4" fill="{colour}"/>']
    return parts + [text(176, 69 + 54 * line, row["Wait after, in ms"], "end") for line, row in enumerate(rows)]


def accuracy() -> list[str]:
    timed = (row for row in table("accuracy.md", "Cold ms") if row["Cold ms"])
    shown = [Point(row["Context"].replace("`", "").strip("*"), number(row["Cold ms"]), number(row["Exact"])) for row in timed]
    most_time = 250 * (max(point.milliseconds for point in shown) // 250 + 2)
    low, high = int(min(point.exact for point in shown)) - 1, int(max(point.exact for point in shown)) + 2

    def x(milliseconds: float) -> float:
        return MARGIN + (milliseconds - 250) / (most_time - 250) * (WIDTH - 2 * MARGIN)

    def y(exact: float) -> float:
        return HEIGHT - MARGIN - (exact - low) / (high - low) * (HEIGHT - 2 * MARGIN)

    parts = []
    for exact in range(low, high + 1, 2):
        parts += [f'<path d="M{MARGIN} {y(exact):.0f}H{WIDTH - MARGIN}" stroke="#ddd"/>', text(40, y(exact), exact)]
    parts += [text(x(time), HEIGHT - MARGIN + 16, time) for time in range(250, int(most_time) + 1, 250)]
    parts += [text(WIDTH / 2, HEIGHT - 16, "Milliseconds for a cold request"), text(24, 24, "Exact match, %", "start")]
    for point in shown:
        at_x, at_y = x(point.milliseconds), y(point.exact)
        parts += [f'<circle cx="{at_x:.0f}" cy="{at_y:.0f}" r="4" fill="#1f6feb"/>', text(at_x + 8, at_y, point.name, "start")]
    return parts


if __name__ == "__main__":
    save("accuracy.svg", accuracy())
    save("typing.svg", waits())
