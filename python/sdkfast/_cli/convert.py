"""`sdkfast convert`."""

from __future__ import annotations

import argparse
import os
import time
from typing import Any

from sdkfast import _convert, _problems
from sdkfast._cli import flags
from sdkfast._cli.terminal import say, show, show_json, table
from sdkfast._folder.describe import PROBLEMS, REJECTED

_SHOWN_ERRORS = 3
_EPILOG = """\
examples:
  sdkfast convert data.jsonl out/
  sdkfast convert train=a.jsonl test=b.jsonl.gz out/ --tokenizer FacebookAI/roberta-base
  sdkfast convert corpus/ out/ --tasks ner,pos --split train=0.9,test=0.1

exit status:
  0 converted, perhaps with errors in some samples    1 the data failed
  2 wrong usage, or a failure outside the data      130 interrupted
After any status but 0, OUT is as it was before."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "convert",
        help="turn JSON Lines into a folder of datasets, one for each task",
        description="Turns SDK JSON Lines into a folder of Arrow datasets, one for each task.",
        usage="sdkfast convert INPUT... OUT [options]",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a file, folder, glob or - (standard input), plain, gzip or zstd; SPLIT=INPUT names its split",
    )
    parser.add_argument("out", metavar="OUT", help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if sdkfast wrote it")
    flags.add_flags(parser)
    parser.set_defaults(command=_run)


def _run(parsed: argparse.Namespace) -> int:
    started = time.perf_counter()
    corpus, summary, errors, input_bytes = _convert.run(
        parsed.inputs, parsed.out, parsed.overwrite, flags.options_of(parsed)
    )
    seconds = time.perf_counter() - started
    tasks = corpus._manifest["tasks"]
    if parsed.json:
        show_json(
            {
                "status": 0,
                "output": parsed.out,
                "samples": summary["samples"],
                "input_bytes": input_bytes,
                "seconds": round(seconds, 3),
                "tasks": tasks,
                "problems": corpus.problems,
                "errors": _problems.error_count(summary),
            }
        )
    elif not parsed.quiet:
        show(_tables(tasks, summary))
        size = f" ({input_bytes / 1e6:,.1f} MB)" if input_bytes else ""
        show(
            f"\nConverted {_problems.count(summary['samples'], 'sample')}{size} into {parsed.out} in "
            f"{seconds:.2f} s."
        )
    if errors:
        listed, rejected = (os.path.join(parsed.out, name) for name in (PROBLEMS, REJECTED))
        say("\n  ".join([f"sdkfast: {_problems.dropped_message(summary)}", *errors[:_SHOWN_ERRORS]]))
        say(f"{listed} lists them all, and {rejected} has their lines.")
    return 0


def _tables(tasks: dict[str, Any], summary: _problems.Summary) -> str:
    rows = [
        (task, name, split["rows"], split["tokens"])
        for task in tasks
        for name, split in tasks[task]["splits"].items()
    ]
    problems = [
        (code, severity, number)
        for severity in ("error", "notice")
        for code, number in summary[f"{severity}s"].items()
    ]
    shown = table(("task", "split", "rows", "tokens"), rows)
    return f"{shown}\n\n{table(('problem', 'severity', 'count'), problems)}" if problems else shown
