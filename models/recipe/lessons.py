"""What one row of training teaches, and who teaches it."""

import random
from dataclasses import dataclass, replace

from .base import Markers
from .compressor import BLOCK, RATIOS
from .rows import Row, Snippet, Tokens, prompt
from .samples import Encoder, Place, line_end, line_start

# Tokens recalled at a time. Without the short spans the generator learns to ignore the slots, and stays there.
FIRST_SPANS, LATER_SPANS = [4, 16, 64, 256], [128, 256, 512, 1024]
LATER_RECALL = 0.12  # the share of recall in the second stage
FAR_WEIGHT, NEAR_WEIGHT = 0.1, 0.5


@dataclass
class Lesson:
    kind: str
    row: Row
    # Rows with the same weighted tokens. The tuned model reads the first, with plain text in place of slots. The base
    # reads the second, which has no markers.
    plain: Row | None = None
    bare: Row | None = None


class Lessons:
    def __init__(self, places: list[Place], encode: Encoder, markers: Markers, length: int) -> None:
        self.places, self.encode, self.markers, self.length = places, encode, markers, length
        self.rng = random.Random()

    def draw(self, seed: str, first_stage: bool) -> Lesson:
        self.rng.seed(seed)
        if first_stage or self.rng.random() < LATER_RECALL:
            return self.recall(self.rng.choice(FIRST_SPANS if first_stage else LATER_SPANS))
        return self.completion()

    def any_size(self) -> int:
        return BLOCK if self.rng.random() < 0.6 else self.rng.randint(24, BLOCK)

    def any_block(self) -> Tokens:
        place = self.rng.choice(self.places)
        start, header = line_start(place.text, place.at), (place.path + "\n") * (self.rng.random() < 0.5)
        return self.encode(header + place.text[start : start + 6 * BLOCK])[: self.any_size()]

    def recall(self, span: int) -> Lesson:
        """Semantic alignment: `span` tokens compressed, then their text, whole or from some point on."""
        rng, row, ratio = self.rng, Row(), self.rng.choice(RATIOS)

        def repeat(ids: Tokens) -> None:
            row.text([self.markers.recall])
            row.text(ids[rng.randrange(len(ids) // 2 + 1) * (rng.random() < 0.7) :], 1.0)

        span = max(span, ratio)
        while len(row.ids) < self.length:
            if span < BLOCK:
                row.blocks.append(ids := self.any_block())
                for start in rng.sample(starts := range(0, len(ids), span), len(starts)):
                    row.slots(ratio, start, len(ids[start : start + span]))
                    repeat(ids[start : start + span])
            else:
                blocks = [self.any_block() for _ in range(min(span, self.length) // BLOCK)]
                for ids in blocks:
                    row.compressed(ids, ratio)
                pieces = [ids[start : start + 48] for ids in blocks for start in range(0, len(ids), 48)]
                for piece in rng.sample(pieces, len(pieces)):
                    repeat(piece)
        soft = {at: slot for at, slot in row.soft.items() if at < self.length}
        return Lesson("recall", Row(row.ids[: self.length], row.weights[: self.length], soft, row.blocks))

    def end_of_hole(self, place: Place) -> int:
        """Where what the user is about to type ends."""
        text, at = place.text, place.at
        kind, end, most = self.rng.random(), line_end(text, at), min(place.hidden_until, at + self.length)
        if kind < 0.2:  # at a bracket that the editor has already closed
            depth = 0
            for closer in range(at, most):
                depth += (text[closer] in "([{") - (text[closer] in ")]}")
                if depth < 0:
                    return closer
        elif kind < 0.25:
            end = self.rng.randint(at, end)
        elif kind < 0.6:  # a long stretch: most of what teaches the model to read its context
            end = max(end, line_start(text, min(most, at + self.rng.randint(300, 900))) - 1)
        elif kind < 0.8:  # on, to the end of this block at most
            line = text[line_start(text, at) : end]
            indent = len(line) - len(line.lstrip())
            for _ in range(self.rng.choice([1, 2, 4, 8, 16])):
                line = text[end + 1 : line_end(text, end + 1)]
                if end >= len(text) or line.strip() and len(line) - len(line.lstrip()) < indent:
                    break
                end += 1 + len(line)
            end = at + len(text[at:end].rstrip())
        return min(end, most)

    def context(self, place: Place, room: int) -> list[Snippet]:
        """Some of what was found: what the server shows plain at times so, and the rest compressed."""
        rng = self.rng
        snippets: list[Snippet] = []
        kept_plain, ratio, most = rng.choice([0, 0, 1, 2]), rng.choice([4, *RATIOS]), rng.choice([0, 2, 4, 4, 6, 8, 16])
        for found in place.snippets[:most]:
            is_plain = found.plain and (kept_plain := kept_plain - 1) >= 0
            # The room is for plain text, so that the teacher's row fits too.
            blocks = [ids for ids in self.encode.blocks(found) if (room := room - len(ids) - 1) >= 0]
            snippets = [(ids, 1 if is_plain else ratio) for ids in blocks] + snippets
        # Prompts with only plain snippets must be trained as well, since they are the teacher.
        return [(ids, 1) for ids, _ in snippets] if rng.random() < 0.15 else snippets

    def completion(self) -> Lesson:
        """Task alignment: fill a hole, given the file around it and what the retriever found."""
        rng, place = self.rng, self.rng.choice(self.places)
        far = min(rng.choice([0, 64, 128, 128, 256, 384, 384, 768]), self.length // 3)
        right = min(rng.choice([0, 0, 48, 64, 128, 128, 256]), self.length // 8)
        earlier = BLOCK * min(rng.choice([0, 0, 0, 0, 1, 2, 4]), self.length // 512)
        near = min(rng.choice([0, 160, 160, 400, 800]), self.length // 2)
        at, answer = self.encode.hole(place, self.end_of_hole(place), far + earlier, right, near)
        while earlier and len(at.far) >= far + BLOCK:
            at.earlier.append((at.far[:BLOCK], rng.choice(RATIOS)))
            del at.far[:BLOCK]
        snippets = self.context(place, self.length - far - earlier - right - len(at.path) - len(at.near) - len(answer) - 5)

        def row_of(snippets: list[Snippet], earlier: list[Snippet]) -> Row:
            row = prompt(self.markers, replace(at, earlier=earlier), snippets, FAR_WEIGHT, NEAR_WEIGHT)
            row.text(answer, 1.0)
            row.text([self.markers.end], 1.0 if at.right else 0.0)  # with no text after the hole, its end is arbitrary
            return row

        lesson = Lesson("completion", row_of(snippets, at.earlier))
        if lesson.row.blocks:
            lesson.plain = row_of([(ids, 1) for ids, _ in snippets], [(ids, 1) for ids, _ in at.earlier])
        elif not at.right and not snippets:
            lesson.bare = Row()
            for ids, weight in [(at.path, 0.0), (at.far, FAR_WEIGHT), (at.near, NEAR_WEIGHT), (answer, 1.0)]:
                lesson.bare.text(ids, weight)
        return lesson
