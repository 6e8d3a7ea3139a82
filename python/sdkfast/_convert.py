"""Converts inputs into an output folder."""

from __future__ import annotations

import json
import os
import warnings
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple, Unpack

from sdkfast import _options, _problems, _sources
from sdkfast._corpus import Corpus, load
from sdkfast._errors import DataWarning, FileError, UsageError, file_errors
from sdkfast._folder.describe import PROBLEMS, describe
from sdkfast._folder.staging import Staging
from sdkfast._job import Job
from sdkfast._options import Checked, Options, StrPath
from sdkfast._progress import Progress


class Converted(NamedTuple):
    corpus: Corpus
    summary: _problems.Summary
    first_errors: list[str]
    input_bytes: int | None


def convert(
    inputs: _sources.Inputs, out: StrPath, *, overwrite: bool = False, **options: Unpack[Options]
) -> Corpus:
    """Converts SDK JSON Lines into a folder of Arrow datasets, one for each task, and loads it.

    Args:
        inputs: A file, folder, glob or `"-"`; a list of those; or a mapping from split names to them.
        out: The folder to write. It appears whole or not at all.
        overwrite: Whether to replace a folder that sdkfast wrote before.
        **options: The flags of `sdkfast convert`, with underscores. `tokenizer` may also be a
            `tokenizers` or `transformers` object, or a mapping from tasks and `"default"` to tokenizers.

    Raises:
        DataError: The data gave no row, or more errors than `strict` or `max_errors` allow. Fewer
            errors give a `DataWarning`.
        Error: Anything else went wrong.
    """
    converted = run(inputs, out, overwrite, Checked(options))
    if converted.first_errors:
        where = os.path.join(out, PROBLEMS)
        message = (
            f"{_problems.dropped_message(converted.summary)}; {where} lists them. First: "
            f"{converted.first_errors[0]}"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return converted.corpus


def run(inputs: _sources.Inputs, out: StrPath, overwrite: bool, options: Checked) -> Converted:
    staging = Staging(_options.path(out, "the output"), overwrite)
    if "://" in staging.name or staging.name == "-":
        raise UsageError(f"the output must be a local folder, not {staging.name}")
    with ExitStack() as stack:
        sources, copy = _open_files(inputs, options, staging, stack)
        stack.enter_context(staging.open())
        listed = os.path.join(staging.new, PROBLEMS)
        job = Job(sources, options)
        try:
            job.survey(staging.root)
            input_bytes = job.input_bytes()
            with Progress("converting", input_bytes, options.quiet) as progress:
                report = json.loads(job.native().convert(staging.new, progress.update))
        except FileError as cause:
            # Users know the folder by the name that they gave it.
            raise FileError(str(cause).replace(staging.new, staging.name.rstrip(os.sep))) from None
        finally:
            if copy and os.path.exists(listed):
                _copy(listed, copy)

        summary, errors = report["summary"], []
        with file_errors(f"write {staging.name}"):
            if summary["errors"]:
                with open(listed, "rb") as lines:
                    errors = _problems.first_errors(lines)
            _problems.judge(summary, options, errors)
            describe(staging.new, job, report)
        if any(table["task"] == "translations" for table in report["tables"]):
            job.warn_of_language_token()
        staging.publish()
        return Converted(load(staging.target), summary, errors, input_bytes)


def _open_files(
    inputs: _sources.Inputs, options: Checked, staging: Staging, stack: ExitStack
) -> tuple[list[_sources.Source], BinaryIO | None]:
    """The sources and the file of `--problems`, none of which may be lost when the output is replaced."""
    sources: list[_sources.Source] = []
    copy = None
    if options.problems and _lies_in(options.problems, staging.target):
        raise UsageError(
            f"--problems must name a file outside {staging.name}, which gets a {PROBLEMS} of its own"
        )
    try:
        sources = _sources.resolve(inputs)
    finally:
        # The file is written whatever happens, unless it could be an input that was not reached.
        if options.problems and (sources or not os.path.exists(options.problems)):
            copy = stack.enter_context(_problems.open_copy(options.problems, sources))
    for source in sources:
        if source.path and _lies_in(source.path, staging.target):
            raise UsageError(
                f"the input {source.name} lies in the output {staging.name}; choose another output folder"
            )
    return sources, copy


def _lies_in(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(folder, ""))


def _copy(listed: str, copy: BinaryIO) -> None:
    from shutil import copyfileobj

    with file_errors(f"write {copy.name}"), open(listed, "rb") as original:
        copyfileobj(original, copy)
        copy.flush()
