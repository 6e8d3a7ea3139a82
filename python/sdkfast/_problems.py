"""Judges a run by its problems, and words them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from itertools import islice
from typing import Any, BinaryIO

from sdkfast._errors import DataError, UsageError, file_errors
from sdkfast._options import Checked
from sdkfast._sources import Source

SHOWN_ERRORS = 20

Summary = dict[str, Any]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def error_count(summary: Summary) -> int:
    return sum(summary["errors"].values())


def first_errors(listed: Iterable[bytes], limit: int = SHOWN_ERRORS) -> list[str]:
    """Words the first errors among the lines of a problems file."""
    errors = (problem for problem in map(json.loads, listed) if problem["severity"] == "error")
    return [
        f"{error['file']}:{error['line']}: {_unit(error)}{error['code']}: {error['message']}"
        for error in islice(errors, limit)
    ]


def _unit(problem: dict[str, Any]) -> str:
    item = f"[{problem['item']}]" if "item" in problem else ""
    return f"{problem['task']}{item}: " if problem["task"] else ""


def judge(
    summary: Summary, options: Checked, errors: list[str], is_complete: bool = True, needs_rows: bool = True
) -> None:
    """Raises if the data has failed. Some failures show only once all of it has been read."""
    total = error_count(summary)
    percent = options.max_error_percent
    if is_complete and summary["misread_zero"]:
        file, line = summary["misread_zero"]
        raise DataError(
            f"{file}:{line}: categorical sentiment has a 0 and no 5, so it is not on the scale of 1 to 5; "
            "if it runs from 0 to 4, give --sentiment-scale 0-4"
        )
    if options.strict and total:
        reason = f"{count(total, 'error')}, and --strict allows none"
    elif options.max_errors is not None and total > options.max_errors:
        reason = f"{count(total, 'error')}, more than --max-errors {options.max_errors}"
    elif is_complete and percent is not None and total * 100 > percent * summary["samples"]:
        reason = (
            f"{count(total, 'error')} in {count(summary['samples'], 'sample')}, more than --max-errors "
            f"{percent:g}%"
        )
    elif is_complete and needs_rows and not summary["rows"]:
        reason = f"no row was made: {_why_no_row(summary, options)}"
    else:
        return
    more = (
        [f"and {total - len(errors):,} more; --problems FILE lists them all"] if total > len(errors) else []
    )
    raise DataError("\n  ".join([reason, *errors, *more]))


def _why_no_row(summary: Summary, options: Checked) -> str:
    samples = count(summary["samples"], "sample")
    if error_count(summary):
        return f"{count(error_count(summary), 'error')} in {samples}"
    if not summary["samples"]:
        return "the input is empty"
    hint = "; some fields have unknown names, which --problems FILE lists" * (
        "unknown-field" in summary["notices"]
    )
    return f"there are no labels for {', '.join(options.tasks)} in {samples}{hint}"


def dropped_message(summary: Summary) -> str:
    codes = ", ".join(f"{number:,} {code}" for code, number in summary["errors"].items())
    return f"{count(error_count(summary), 'error')} dropped part of the data ({codes})"


def open_copy(path: str, sources: list[Source]) -> BinaryIO:
    """Opens the file of `--problems`, which must not be an input."""
    with file_errors(f"write {path}"):
        if os.path.isfile(path) and any(
            source.path and os.path.samefile(path, source.path) for source in sources
        ):
            raise UsageError(f"--problems {path} is also an input; choose another file")
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        return open(path, "wb")
