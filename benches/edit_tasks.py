"""Prints tasks for `repolc eval` that have recent edits, from the history of git clones.

    python3 benches/edit_tasks.py CLONES OWNER/NAME@COMMIT... > tasks.jsonl

A task is a line that a small commit added. Its edits are the hunks that come before it in that commit.
"""

from __future__ import annotations

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

TASKS_A_REPOSITORY = 24
TASKS_A_COMMIT = 3
MOST_HUNKS = 12
SOURCES = ["*.py", "*.ts", "*.rs", "*.go", "*.java", "*.cs"]


@dataclass
class Hunk:
    path: str
    line: int
    added: list[str]


def git(clone: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout.decode(errors="replace")


def hunks_of(clone: Path, commit: str) -> list[Hunk]:
    hunks: list[Hunk] = []
    path = ""
    for line in git(clone, "show", "--format=", "--unified=0", commit, "--", *SOURCES).split("\n"):
        if line.startswith("+++ "):
            path = line.removeprefix("+++ b/")
        elif start := re.match(r"@@ \S+ \+(\d+)", line):
            hunks.append(Hunk(path, int(start[1]) - 1, []))
        elif line.startswith("+"):
            hunks[-1].added.append(line[1:].rstrip())
    return [hunk for hunk in hunks if hunk.added]


def tasks_of(clone: Path, repository: str, head: str) -> Iterator[dict[str, object]]:
    for commit in git(clone, "rev-list", "--no-merges", head).split():
        hunks = hunks_of(clone, commit)
        if len(hunks) > MOST_HUNKS:
            continue
        later = list(range(1, len(hunks)))
        for number in random.Random(commit).sample(later, min(TASKS_A_COMMIT, len(later))):
            hunk = hunks[number]
            code = hunk.added[0].lstrip()
            if code.isascii() and len(re.findall(r"\w\w+", code)) >= 2 and code[0] not in "#/*\"'":
                yield {
                    "repo": repository,
                    "commit": commit,
                    "path": hunk.path,
                    "line": hunk.line,
                    "character": len(hunk.added[0]) - len(code),
                    "end_line": hunk.line,
                    "end_character": len(hunk.added[0]),
                    "edits": [{"path": edit.path, "line": edit.line} for edit in reversed(hunks[:number])],
                }


if __name__ == "__main__":
    for name in sys.argv[2:]:
        repository, head = name.split("@")
        for task in islice(tasks_of(Path(sys.argv[1], repository), repository, head), TASKS_A_REPOSITORY):
            print(json.dumps(task))
