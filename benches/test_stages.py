"""Where one thread's time goes, from the Criterion benchmark of the Rust stages."""

from __future__ import annotations

import json
import os
import subprocess

import pytest

from bench import BERT, HERE, Bench, Comparison


@pytest.mark.parametrize("profile", ["tagging", "mixed"])
def test_stages(bench: Bench, profile: str) -> None:
    source = bench.corpus(profile)
    variables = {
        "SDKFAST_INPUT": source,
        "SDKFAST_TOKENIZER": bench.tokenizer(BERT),
        "CRITERION_HOME": bench.scratch,
    }
    arguments = ["cargo", "bench", "--quiet", "--bench", "stages", "--", "--warm-up-time=1"]
    subprocess.run(
        arguments,
        cwd=HERE.parent,
        env=os.environ | {name: str(path) for name, path in variables.items()},
        check=True,
    )
    seconds = {
        path.parent.parent.name: json.loads(path.read_bytes())["median"]["point_estimate"] / 1e9
        for path in sorted(bench.scratch.glob("stages/*/new/estimates.json"), key=os.path.getmtime)
    }
    whole = bench.ours(source, "--threads", "1")
    bench.benchmark.pedantic(whole.run, setup=whole.clear, rounds=bench.options.rounds)
    seconds["the whole process, with start-up and writing"] = whole.seconds
    rows = [[name, f"{value:.3f}", f"{value / whole.seconds:.0%}"] for name, value in seconds.items()]
    bench.comparisons.append(
        Comparison(f"{source.name} by stage, one thread", ["", "seconds", "share"], rows)
    )
