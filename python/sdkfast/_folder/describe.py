"""Completes a folder of data files with everything that describes them."""

from __future__ import annotations

import os
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sdkfast import _native
from sdkfast._folder import hugging_face, manifest

if TYPE_CHECKING:
    from sdkfast._job import Job

PROBLEMS = "problems.jsonl"
REJECTED = "rejected.jsonl"


def describe(folder: str, job: Job, report: dict[str, Any]) -> None:
    summary = report["summary"]
    contents: dict[str, dict[str, Any]] = {}
    tasks: dict[str, Any] = {}
    tokenizers: dict[str, Any] = {}

    def add(name: str, content: bytes) -> None:
        manifest.write_file(folder, name, content)
        contents[name] = {"bytes": len(content), "hash": _native.content_hash(content)}

    for task, group in groupby(report["tables"], key=lambda table: table["task"]):
        tables = list(group)
        splits = {}
        for table in tables:
            files = {f"{task}/{table['split']}/{file['name']}": file for file in table["files"]}
            contents |= {name: {"bytes": file["bytes"], "hash": file["hash"]} for name, file in files.items()}
            splits[table["split"]] = {"rows": table["rows"], "tokens": table["tokens"], "files": list(files)}
        for name, content in hugging_face.task_files(task, tables):
            add(name, content)

        tokenizer, place = job.tokenizers[task], None
        if tokenizer is not None:
            place = "tokenizer" if tokenizer is job.main_tokenizer else f"{task}/tokenizer"
        if tokenizer is not None and place is not None and place not in tokenizers:
            for name, content in tokenizer.files().items():
                add(f"{place}/{name}", content)
            tokenizers[place] = tokenizer.for_manifest() | {
                "hash": contents[f"{place}/tokenizer.json"]["hash"]
            }
        tasks[task] = {
            "labels": job.labels[task],
            "tokenizer": place,
            "max_length": job.max_length(task),
            "splits": splits,
        }

    for name in (PROBLEMS, REJECTED):
        if os.path.exists(path := os.path.join(folder, name)):
            contents[name] = {"bytes": os.path.getsize(path)}
    description = {
        "format_version": manifest.FORMAT_VERSION,
        "sdkfast_version": _native.VERSION,
        "options": job.options.for_manifest(),
        "sources": [source.name for source in job.sources],
        "samples": summary["samples"],
        "tokenizers": tokenizers,
        "tasks": tasks,
        "problems": summary["errors"] | summary["notices"],
        "contents": contents,
    }
    add("README.md", hugging_face.card(description))
    manifest.write_file(folder, manifest.NAME, manifest.as_json(description))
