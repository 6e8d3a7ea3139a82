"""An output folder, opened for reading."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from sdkfast import _options, _tasks
from sdkfast._errors import FileError, UsageError, file_errors, needs_extra, unknown
from sdkfast._folder import manifest

if TYPE_CHECKING:
    from pathlib import Path

    import datasets
    import polars as pl
    import pyarrow as pa

    from sdkfast._batching.mixed import MixedBatches
    from sdkfast._batching.options import BatchOptions
    from sdkfast._batching.stored import Batches
    from sdkfast._decoding.encode import Encoded
    from sdkfast._sources import Inputs


def load(path: _options.StrPath) -> Corpus:
    """Opens a folder that `convert` wrote. No data is read until it is asked for."""
    return Corpus(path)


class Corpus:
    """The tables of one conversion. They are memory-mapped, never copied."""

    def __init__(self, path: _options.StrPath) -> None:
        given = _options.path(path, "the folder")
        self._manifest = manifest.read(given)
        self._folder = os.path.realpath(given)

    def __repr__(self) -> str:
        rows = {task: sum(self.splits(task).values()) for task in self.tasks}
        return f"<sdkfast.Corpus {self._folder!r}, rows: {rows}>"

    @property
    def path(self) -> Path:
        """The folder."""
        from pathlib import Path

        return Path(self._folder)

    @property
    def tasks(self) -> list[str]:
        """The tasks that have rows."""
        return list(self._manifest["tasks"])

    @property
    def problems(self) -> dict[str, int]:
        """How often each problem code occurred."""
        return dict(self._manifest["problems"])

    @property
    def sources(self) -> list[str]:
        """The input files, in the order that the `source` column counts them."""
        return list(self._manifest["sources"])

    def labels(self, task: str) -> list[str]:
        """A task's label names; an id is a position in this list. Translations have none."""
        return list(self._task(task)[1]["labels"])

    def splits(self, task: str) -> dict[str, int]:
        """A task's splits, each with its number of rows."""
        return {name: split["rows"] for name, split in self._task(task)[1]["splits"].items()}

    def table(self, task: str, split: str = "train") -> pa.Table:
        """The rows of one task and split, as a memory-mapped Arrow table."""
        import pyarrow as pa

        tables = []
        for path in self._files(task, split):
            try:
                with file_errors(f"read {path}"), pa.memory_map(path) as file:
                    tables.append(pa.ipc.open_stream(file).read_all())
            except pa.ArrowException as cause:
                raise FileError(
                    f"cannot read {path}: it is damaged ({cause}); convert the data again"
                ) from cause
        return pa.concat_tables(tables)

    def frame(self, task: str, split: str = "train") -> pl.LazyFrame:
        """The rows of one task and split, as a lazy polars frame over the mapped table."""
        import polars as pl

        return pl.DataFrame(pl.from_arrow(self.table(task, split), rechunk=False)).lazy()

    def dataset(self, task: str) -> datasets.DatasetDict:
        """All splits of a task, as memory-mapped Hugging Face datasets. Needs the extra `datasets`."""
        with needs_extra("datasets"):
            import datasets

        name, entry = self._task(task)
        for split in entry["splits"]:
            self._files(name, split)
        with file_errors(f"read {name} in {self._folder}"):
            return datasets.load_from_disk(os.path.join(self._folder, name), keep_in_memory=False)

    def batches(self, task: str, split: str = "train", **options: Unpack[BatchOptions]) -> Batches:
        """Padded batches of rows of similar length, ready for `model(**batch)`.

        Args:
            task: A task, or one language of the translations, as `"translations/de"`.
            split: The split.
            **options: `batch_size` (32) or `max_tokens`; `pad_to_multiple_of` or fixed `buckets`;
                `shuffle` (true), `group_by_length` (as `shuffle`), `seed` and `drop_last`; `rank` and
                `world_size`; `framework` and `device`; `extra` columns.
        """
        from sdkfast._batching import selection, stored
        from sdkfast._batching.options import Batching

        return stored.Batches(selection.select_one(self, task, split), Batching(options))

    def mix(
        self,
        tasks: str | Iterable[str] | Mapping[str, float] | None = None,
        split: str = "train",
        *,
        temperature: float | None = None,
        steps: int | None = None,
        **options: Unpack[BatchOptions],
    ) -> MixedBatches:
        """One loader of `(task, batch)` over several tasks or languages.

        Args:
            tasks: Names, or a mapping from names to weights; all by default. `"translations/de"` is
                one language, and `"translations/*"` each language on its own.
            split: The split.
            temperature: Without weights, a task's share is its number of batches to the power of
                1 / temperature. At 1, the default, an epoch holds every row once.
            steps: The batches in an epoch; by default, as many as the tasks have together.
            **options: Those of `batches`.
        """
        from sdkfast._batching import mixed, selection
        from sdkfast._batching.options import Batching

        return mixed.MixedBatches(
            *selection.select_many(self, tasks, split), temperature, steps, Batching(options)
        )

    def label_maps(self, task: str) -> dict[str, Any]:
        """`id2label` and `label2id`, to pass to `from_pretrained` with `**`. Translations have neither."""
        names = dict(enumerate(self.labels(task)))
        return (
            {"id2label": names, "label2id": {name: number for number, name in names.items()}} if names else {}
        )

    def tokenizer(self, task: str | None = None) -> Any:
        """The saved `transformers` tokenizer. Name a task if they differ. Needs the extra `transformers`."""
        with needs_extra("transformers"):
            from transformers import AutoTokenizer

        with file_errors(f"read the tokenizer in {self._folder}"):
            return AutoTokenizer.from_pretrained(self.path / self._tokenizer_place(task))

    def collator(self, task: str) -> Any:
        """The stock `transformers` collator that pads the rows of `dataset(task)`."""
        from sdkfast._training.trainer import stock_collator

        return stock_collator(self, task)

    def check_vocabulary(self, model_or_tokenizer: Any, task: str | None = None) -> None:
        """Raises if token ids mean something else to it. Given a task, also checks a classifier's labels."""
        from sdkfast._training import vocabulary

        place = self._tokenizer_place(task)
        name = self._manifest["tokenizers"][place]["name"]
        vocabulary.check(model_or_tokenizer, self.path / place, name, self.labels(task) if task else [])

    def compute_metrics(self, task: str) -> Callable[[Any], dict[str, float]]:
        """A function for `Trainer` from `(logits or ids, labels)` to accuracy and, where it applies, F1."""
        from sdkfast._training import metrics

        return partial(metrics.compute, self._task(task)[0], self.labels(task))

    def decode(
        self,
        task: str,
        predictions: Any = None,
        split: str = "train",
        *,
        inputs: Inputs | None = None,
        details: bool = True,
    ) -> Iterator[dict[str, Any]]:
        """Turns predictions into SDK samples, one for each input line, with windows joined.

        Args:
            task: The task.
            predictions: Ids or logits for each row of the split, in order; by default, the stored labels.
            split: The split.
            inputs: The converted files, if they have moved. They are read again for their text,
                unless the corpus was made with `keep="origins"`.
            details: Whether to add `source`, `line`, `words`, and `entities` with character offsets.
        """
        from sdkfast._decoding import decode, origins, samples

        name, table = self._task(task)[0], self.table(task, split)
        rows = origins.with_origins(self, name, split, table, inputs)
        return decode.decode(
            table, rows, predictions, samples.Context(self, name, was_labelled=True), details
        )

    def encode(
        self, task: str, samples: Iterable[str | Mapping[str, Any]], *, language: str | None = None
    ) -> Encoded:
        """Encodes samples without labels exactly as this corpus's were, for inference.

        A sample is a sentence, or an SDK sample with pairs to classify. A text to translate needs `language`.
        """
        from sdkfast._decoding.encode import Encoded

        return Encoded(self, self._task(task)[0], samples, language)

    def _tokenizer_entry(self, task: str) -> dict[str, Any] | None:
        entry: dict[str, Any] | None = self._manifest["tokenizers"].get(self._task(task)[1]["tokenizer"])
        return entry

    def _tokenizer_place(self, task: str | None) -> str:
        places = {self._task(one)[1]["tokenizer"] for one in ([task] if task else self.tasks)} - {None}
        if not places:
            raise UsageError("these rows hold words, not token ids; convert them with a tokenizer")
        if len({self._manifest["tokenizers"][place]["hash"] for place in places}) > 1:
            raise UsageError("the tasks have different tokenizers; name a task")
        return str(min(places))

    def _task(self, name: str) -> tuple[str, dict[str, Any]]:
        tasks = self._manifest["tasks"]
        meant = _tasks.meanings(name)
        if len(meant) != 1 or meant[0] not in tasks:
            raise unknown("task with rows named", name, tasks)
        return meant[0], tasks[meant[0]]

    def _files(self, task: str, split: str) -> list[str]:
        """The data files, checked to be of the size that was written."""
        name, entry = self._task(task)
        if split not in entry["splits"]:
            raise unknown(f"split of {name} named", split, entry["splits"])
        paths = []
        for file in entry["splits"][split]["files"]:
            path = os.path.join(self._folder, file)
            if not os.path.isfile(path):
                raise FileError(f"cannot read {path}: it is gone; if the folder was replaced, load it again")
            if os.path.getsize(path) != self._manifest["contents"][file]["bytes"]:
                raise FileError(
                    f"cannot read {path}: it is not the size that was written; convert the data again"
                )
            paths.append(path)
        return paths
