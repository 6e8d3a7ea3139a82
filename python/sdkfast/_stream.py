"""Converts inputs into record batches, with nothing written."""

from __future__ import annotations

import json
import warnings
from collections.abc import Generator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Unpack

from sdkfast import _problems, _sources
from sdkfast._errors import DataWarning, UsageError, file_errors
from sdkfast._job import Job, needs_survey
from sdkfast._options import Checked, Options

if TYPE_CHECKING:
    import pyarrow as pa


def stream(
    inputs: _sources.Inputs, **options: Unpack[Options]
) -> Generator[tuple[str, pa.RecordBatch], None, None]:
    """Yields `(task, record_batch)` as the inputs are read, in bounded memory.

    Each task's rows come in input order. A batch holds one split; if inputs are named or `split`
    is given, a `split` column says which. Reading starts with the first batch that is asked for,
    and stops when the generator is closed or dropped.

    Takes the inputs and options of `convert`, except those that need two passes: `labels="infer"`
    and `split_by="links"`. Errors in the data give a `DataWarning` at the first and at the end.
    """
    checked = Checked(options)
    if needs_survey(checked):
        raise UsageError(
            "a stream reads its input once, so it can neither infer labels nor split by links; "
            "give labels as a file, such as the manifest.json of an earlier convert"
        )
    return _batches(Job(_sources.resolve(inputs), checked))


def _batches(job: Job) -> Generator[tuple[str, pa.RecordBatch], None, None]:
    import pyarrow as pa

    options = job.options
    if job.has_splits and "split" in options.keep_fields:
        raise UsageError("cannot keep the field 'split': a stream with splits has a column of that name")
    errors: list[str] = []
    has_translations = False
    with _problems.open_copy(options.problems, job.sources) if options.problems else nullcontext() as copy:
        for batches, listed, summary_json in job.native().stream():
            summary = json.loads(summary_json)
            if copy:
                with file_errors(f"write {options.problems}"):
                    copy.write(listed)
                    copy.flush()
            is_clean_so_far = not errors
            errors += _problems.first_errors(listed.splitlines(), _problems.SHOWN_ERRORS - len(errors))
            _problems.judge(summary, options, errors, is_complete=False)
            if errors and is_clean_so_far:
                warnings.warn(f"an error dropped part of the data: {errors[0]}", DataWarning, stacklevel=2)
            for task, split, batch in batches:
                if task == "translations" and not has_translations:
                    has_translations = True
                    job.warn_of_language_token()
                yield (
                    task,
                    batch.append_column("split", pa.repeat(split, len(batch))) if job.has_splits else batch,
                )
    _problems.judge(summary, options, errors)
    if _problems.error_count(summary) > 1:
        warnings.warn(
            f"{_problems.dropped_message(summary)}; problems=FILE lists them", DataWarning, stacklevel=2
        )
