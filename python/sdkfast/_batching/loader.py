"""What all loaders share: epochs, saved state, DataLoader workers and devices."""

from __future__ import annotations

import ctypes
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from multiprocessing import RawArray
from multiprocessing.context import get_spawning_popen
from typing import Any, Generic, TypeVar

from sdkfast import _options
from sdkfast._batching.device import on_device
from sdkfast._batching.options import Batching
from sdkfast._errors import UsageError

STATE_VERSION = 1

Item = TypeVar("Item")


def worker_place() -> tuple[int, int] | None:
    """This DataLoader worker's number, and how many there are."""
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    return (worker.id, worker.num_workers) if worker else None


class Loader(ABC, Generic[Item]):
    def __init__(self, options: Batching, identity: dict[str, Any]) -> None:
        """`identity` holds what, besides the options, a saved state must agree on."""
        self._options = options
        self._identity = identity | options.rules
        self._epoch = 0
        self._start = 0
        self._position = 0
        # Persistent DataLoader workers hold old copies of this object, and learn of a new epoch here.
        self._announced: Any = RawArray(ctypes.c_int64, 3)
        self._announcements_seen = 0
        if data := sys.modules.get("torch.utils.data"):
            data.IterableDataset.register(type(self))

    @abstractmethod
    def _steps(self, epoch: int, first: int, stride: int) -> Generator[Item, None, None]:
        """This rank's item for every `stride`-th step from `first` on."""

    @property
    def epoch(self) -> int:
        """The current epoch, from 0."""
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch that iterating gives. Setting that of a loaded state keeps its place."""
        epoch = _options.whole(epoch, "epoch", 0)
        self._move_to(epoch, self._start if epoch == self._epoch else 0)

    def state_dict(self, consumed: int | None = None) -> dict[str, Any]:
        """The place after the last batch that was taken, in plain JSON values. It is the same on all ranks.

        Args:
            consumed: Behind a `DataLoader` with workers, this object cannot see batches being taken.
                Give the number that the current loop has taken.
        """
        position = (
            self._position if consumed is None else self._start + _options.whole(consumed, "consumed", 0)
        )
        return {
            "format_version": STATE_VERSION,
            "epoch": self._epoch,
            "position": position,
            "made_for": dict(self._identity),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop go on where `state_dict` was called."""
        try:
            if state["format_version"] > STATE_VERSION:
                raise UsageError("the state is from a newer sdkfast; upgrade sdkfast")
            for name, own in self._identity.items():
                if (saved := state["made_for"].get(name)) != own:
                    raise UsageError(
                        f"the state was saved with {name}={saved!r}, and this loader has {own!r}; "
                        "make the loader as before, or start a new epoch with set_epoch"
                    )
            self._move_to(
                _options.whole(state["epoch"], "epoch", 0),
                _options.whole(state["position"], "position", 0, 2**62),
            )
        except (KeyError, TypeError, AttributeError) as cause:
            raise UsageError(f"this is not the state_dict of an sdkfast loader ({cause!r})") from None

    def _move_to(self, epoch: int, start: int) -> None:
        self._epoch, self._start, self._position = epoch, start, start
        if worker_place() is None:
            self._announced[:] = [self._announced[0] + 1, epoch, start]
        self._announcements_seen = self._announced[0]

    def __iter__(self) -> Iterator[Item]:
        place = worker_place()
        if place and self._announced[0] != self._announcements_seen:
            self._move_to(*self._announced[1:])
        if place and self._options.device is not None:
            raise UsageError(
                "a DataLoader worker cannot use device=; use the loader on its own, or pin_memory=True"
            )
        self._position = self._start
        return self._counted(self._epoch, *(place or (0, 1)))

    def _counted(self, epoch: int, worker: int, workers: int) -> Iterator[Item]:
        items = self._steps(epoch, self._start + worker, workers)
        if self._options.device is not None:
            items = on_device(items, self._options.device)
        with closing(items):
            for item in items:
                self._position += workers
                yield item
        if epoch == self._epoch:
            position = self._position
            self._move_to(epoch, 0)
            self._position = position

    def __getstate__(self) -> dict[str, Any]:
        # Shared memory can be handed only to a process that is being started.
        return self.__dict__ if get_spawning_popen() else self.__dict__ | {"_announced": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._announced is None:
            self._announced, self._announcements_seen = RawArray(ctypes.c_int64, 3), 0
