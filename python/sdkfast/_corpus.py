"""An output folder, opened for reading."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from sdkfast import _options, _tasks
from sdkfast._errors import FileError, file_errors, needs_extra, unknown
from sdkfast._folder import manifest

if TYPE_CHECKING:
    from pathlib import Path

    import datasets
    import polars as pl
    import pyarrow as pa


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
