"""Times whole processes, and reads their peak memory."""

from __future__ import annotations

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

# A child's peak memory starts from that of its parent, so a small process has to start it.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Process:
    name: str
    arguments: list[str | Path]
    out: Path
    """Removed before each run."""
    most_runs: int | None = None
    times: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def seconds(self) -> float:
        return median(self.times)

    def clear(self) -> None:
        if self.out.is_dir():
            shutil.rmtree(self.out)
        self.out.unlink(missing_ok=True)

    def run(self) -> None:
        result = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *self.arguments], capture_output=True, text=True
        )
        if result.returncode:
            raise RuntimeError(f"{self.name} failed:\n{result.stderr[-2000:]}")
        seconds, peak_bytes = result.stdout.split()
        self.times.append(float(seconds))
        self.peak_bytes = max(self.peak_bytes, int(peak_bytes))
