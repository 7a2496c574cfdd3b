"""The model card that goes with a pack."""

from dataclasses import asdict

from .base import Base
from .evaluate import Score
from .samples import HELD_OUT, Corpus
from .train import Schedule


def table(before: dict[str, Score], after: dict[str, Score]) -> str:
    rows = [
        f"| {name} | {before[name].exact:.1f} | {score.exact:.1f} | {before[name].loss:.3f} | {score.loss:.3f} |"
        for name, score in after.items()
    ]
    return "\n".join(["| Context | Exact, % before | after | Loss before | after |", "|---|---|---|---|---|", *rows])


def card(base: Base, start: str | None, corpus: Corpus, schedule: Schedule, lines: int, scores: str) -> str:
    revision = f", revision {base.revision}" if base.revision else ""
    origin = f"the pack with the weights {start[:16]}, whose card also applies" if start else "the base alone"
    return f"""# A repolc pack for {base.repository}

## Base

{base.repository}{revision}. The pack fits no other.

## Corpus

{len(corpus.training)} places in {", ".join(corpus.names)}. Files that repolc does not index were left out.

## Licences

The licences of the base and of those repositories apply. The recipe does not check them.

## Training

It started from {origin}. Its settings: {", ".join(f"{name} {value}" for name, value in asdict(schedule).items())}.

## Scores

On {lines} lines of files that training did not see (one file in {HELD_OUT}), without copying. A line is exact if each of its
tokens is the first choice. The loss is for one token.

{scores}

## Limits

- It can repeat the code that it was trained on. Share it only with those who may read that code.
- This training covered prompts of up to {schedule.length} positions.
"""
