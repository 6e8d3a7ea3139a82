"""Turns the inputs that a user names into a list of files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sdkfast import _options
from sdkfast._errors import FileError, UsageError, file_errors
from sdkfast._folder.manifest import is_output_folder
from sdkfast._folder.staging import STAGING_SUFFIX
from sdkfast._options import StrPath

Inputs = StrPath | Iterable[StrPath] | Mapping[str, StrPath | Iterable[StrPath]]

DEFAULT_SPLIT = "train"
_DATA_FILE = r"(?i)\.(jsonl|ndjson|json)(\.(gz|gzip|zst|zstd))?$"


class Source(NamedTuple):
    path: str | None
    """Absent for standard input."""
    name: str
    split: str | None
    """Absent unless the input was named."""

    def size(self) -> int | None:
        """Absent for a pipe, which also cannot be read twice."""
        return os.path.getsize(self.path) if self.path and os.path.isfile(self.path) else None


def resolve(inputs: Inputs) -> list[Source]:
    sources = [
        Source(path and os.path.abspath(path), _printable(path or "-"), split)
        for split, pattern in _with_splits(inputs)
        for path in _expand(pattern)
    ]
    if not sources:
        raise UsageError("no input was given")
    if sum(source.path is None for source in sources) > 1:
        raise UsageError("standard input (-) can be read only once")
    return sources


def _with_splits(inputs: Inputs) -> Iterator[tuple[str | None, str]]:
    if isinstance(inputs, Mapping):
        for name, members in inputs.items():
            yield from ((_options.split_name(name), pattern) for pattern in _paths(members))
        return
    for pattern in _paths(inputs):
        name, is_named, rest = pattern.partition("=")
        # A partition folder such as year=2024/ is a path, not a named input.
        is_path = os.path.lexists(pattern) or os.path.lexists(pattern.partition(os.sep)[0])
        if is_named and not is_path and re.fullmatch(r"[\w-]+", name):
            yield _options.split_name(name), _options.path(rest, "an input")
        else:
            yield None, pattern


def _paths(inputs: object) -> list[str]:
    is_several = (
        isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) and not hasattr(inputs, "read")
    )
    return [_options.path(one, "an input") for one in (inputs if is_several else [inputs])]  # type: ignore[attr-defined]


def _expand(pattern: str) -> list[str | None]:
    if pattern == "-":
        return [None]
    if os.path.exists(pattern):
        return [*_files_of(pattern)]
    if "://" in pattern:
        raise UsageError(
            f"cannot read {pattern.partition('://')[0]}:// addresses; download the file, or pipe it to -"
        )
    if not re.search(r"[*?[]", pattern):
        raise FileError(f"cannot read {pattern}: there is no such file or folder")

    from glob import glob

    matches = glob(pattern, recursive=True)
    # With `**`, a folder matches together with all that it holds.
    files = {file for match in matches for file in (_walk(match) if os.path.isdir(match) else [match])}
    files = {file for file in files if not _lies_in_output(file, pattern)}
    if not files:
        raise FileError(f"cannot read {pattern}: no file matches it")
    return [*sorted(files)]


def _files_of(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    files = sorted(_walk(path))
    if not files:
        raise FileError(f"cannot read {path}: the folder holds no .jsonl, .ndjson or .json file")
    return files


def _walk(folder: str, ancestors: frozenset[str] = frozenset()) -> Iterator[str]:
    """Leaves out sdkfast's own output, and the copies that macOS and Jupyter leave beside a file."""
    real = os.path.realpath(folder)
    if (
        real in ancestors
        or folder.endswith((STAGING_SUFFIX, ".ipynb_checkpoints"))
        or is_output_folder(folder)
    ):
        return
    with file_errors(f"read {folder}"), os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, ancestors | {real})
        elif re.search(_DATA_FILE, entry.name) and not entry.name.startswith("._"):
            yield entry.path


def _lies_in_output(file: str, pattern: str) -> bool:
    """Whether a wildcard has reached into an output folder."""
    folder = os.path.dirname(file)
    while folder and not pattern.startswith(folder) and folder != os.path.dirname(folder):
        if is_output_folder(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
