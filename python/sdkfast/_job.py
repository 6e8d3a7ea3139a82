"""Brings inputs, options and tokenizers together into a job for the extension."""

from __future__ import annotations

import json
import os
import sys
import warnings

from sdkfast import _native, _sources, _tokenizers
from sdkfast._errors import DataWarning, UsageError, file_errors
from sdkfast._options import Checked
from sdkfast._progress import Progress


class Job:
    def __init__(self, sources: list[_sources.Source], options: Checked) -> None:
        self.sources = sources
        self.options = options
        self.labels = options.labels
        self.has_splits = options.split is not None or any(source.split for source in sources)
        if options.split is not None and any(source.split for source in sources):
            raise UsageError("inputs that name their splits cannot be split again with --split")
        self.splits = list(
            options.split or dict.fromkeys(source.split or _sources.DEFAULT_SPLIT for source in sources)
        )
        if len({split.lower() for split in self.splits}) < len(self.splits):
            raise UsageError("the names of splits must differ in more than letter case")
        self._links: _native.Links | None = None
        self.tokenizers, self.main_tokenizer = _tokenizers.load_for_tasks(options)

    def max_length(self, task: str) -> int | None:
        tokenizer = self.tokenizers[task]
        return self.options.max_length or (tokenizer.limit if tokenizer else None)

    def input_bytes(self) -> int | None:
        sizes = [source.size() for source in self.sources]
        return None if None in sizes else sum(size or 0 for size in sizes)

    def survey(self, scratch: str) -> None:
        """Makes the first pass that some options need. Pipes are copied into `scratch` for the second."""
        if not needs_survey(self.options):
            return
        for index, source in enumerate(self.sources):
            if source.size() is None:
                self.sources[index] = _spooled(source, os.path.join(scratch, f"input-{index}"))
        with Progress("reading", self.input_bytes(), self.options.quiet) as progress:
            inferred, self._links = self.native().survey(self.options.infers_labels, progress.update)
        self.labels = self.labels | inferred

    def warn_of_language_token(self) -> None:
        tokenizer = self.tokenizers.get("translations")
        if tokenizer and (token := tokenizer.language_token()):
            message = (
                f"{tokenizer.name} marks every text as {token}, so both sides of each translation have that "
                "token; replace it with each side's own language before training"
            )
            warnings.warn(message, DataWarning, stacklevel=4)

    def native(self) -> _native.Job:
        options = self.options
        distinct = list(dict.fromkeys(tokenizer for tokenizer in self.tokenizers.values() if tokenizer))
        key = options.split_by if options.split_by in ("sentence", "links") else {"field": options.split_by}
        shares = list((options.split or {}).values())
        settings = {
            "tasks": [
                {
                    "name": task,
                    "tokenizer": distinct.index(tokenizer) if tokenizer else None,
                    "max_length": self.max_length(task),
                    "labels": self.labels[task],
                }
                for task, tokenizer in self.tokenizers.items()
            ],
            "splits": self.splits,
            "hashed_split": {"shares": shares, "seed": options.seed, "by": key} if shares else None,
            "markers": options.markers,
            "label_all_subwords": options.label_all_subwords,
            "translate_from_english": options.translate_from_english,
            "source_prefix": options.source_prefix,
            "lowest_sentiment": int(options.sentiment_scale[0]),
            "keep": dict.fromkeys(options.keep, True),
            "keep_fields": options.keep_fields,
            "max_line_bytes": options.max_line_bytes,
            "threads": options.threads,
        }
        sources = [
            (path, name, 0 if options.split else self.splits.index(split or _sources.DEFAULT_SPLIT))
            for path, name, split in self.sources
        ]
        return _native.Job(
            sources, json.dumps(settings), [tokenizer.native for tokenizer in distinct], self._links
        )


def needs_survey(options: Checked) -> bool:
    return options.infers_labels or options.split_by == "links"


def _spooled(source: _sources.Source, path: str) -> _sources.Source:
    from shutil import copyfileobj

    with file_errors(f"copy {source.name} for a second pass"):
        os.makedirs(path)
        path = os.path.join(path, "copy")
        with (
            open(source.path or sys.stdin.fileno(), "rb", closefd=bool(source.path)) as pipe,
            open(path, "wb") as copy,
        ):
            copyfileobj(pipe, copy)
    return source._replace(path=path)
