"""Draws the README's chart."""

from __future__ import annotations

import os
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from processes import Process

_LABELS = {
    "sdkfast": "sdkfast: the whole job",
    "datasets_map": "datasets.map: the whole job",
    "pyarrow": "pyarrow: parses only",
    "polars": "polars: parses only",
    "nanotoken": "nanotoken: token ids only",
    "tokenizers_1": "tokenizers 1.0: token ids only",
}


def draw(processes: list[Process], input_bytes: int, path: Path) -> None:
    shown = sorted((one for one in processes if one.name in _LABELS), key=lambda one: -one.seconds)
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    axes = figure.subplots()
    speeds = [input_bytes / 1e6 / one.seconds for one in shown]
    colours = ["#d9480f" if one.name == "sdkfast" else "#adb5bd" for one in shown]
    bars = axes.barh([_LABELS[one.name] for one in shown], speeds, color=colours)
    axes.bar_label(bars, [f"{one.seconds:.3g} s" for one in shown], padding=4)
    axes.set_xlabel(f"MB/s on {input_bytes / 1e6:.0f} MB with entity and POS tags, {os.cpu_count()} cores")
    axes.margins(x=0.1)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sdkfast"}):
        figure.savefig(path, metadata={"Date": None})
