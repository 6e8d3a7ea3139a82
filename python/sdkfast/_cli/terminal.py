"""Prints text that may hold a user's data."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import TextIO

# A terminal obeys control characters, and direction marks reorder what it shows.
_UNSAFE = [
    *range(0x0A),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
]
_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE}


def say(text: str) -> None:
    """Prints a message on standard error."""
    _write(sys.stderr, text)


def show(text: str) -> None:
    """Prints a result on standard output."""
    _write(sys.stdout, text)


def show_json(value: object) -> None:
    show(json.dumps(value, indent=2))


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        print(
            text.translate(_ESCAPES).encode(encoding, "backslashreplace").decode(encoding),
            file=stream,
            flush=True,
        )
    except OSError:
        # The reader has left, as `head` does. That must not turn a finished run into a failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def table(header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    """Columns of text on the left, and of numbers on the right."""
    is_number = [isinstance(cell, int) for cell in rows[0]]
    cells = [
        list(header),
        *([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, is_number, strict=True)
        )
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)
