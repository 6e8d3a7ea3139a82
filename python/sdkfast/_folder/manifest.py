"""`manifest.json`, which describes an output folder."""

from __future__ import annotations

import json
import os
from typing import Any

from sdkfast._errors import FileError, file_errors

NAME = "manifest.json"
FORMAT_VERSION = 1

Manifest = dict[str, Any]


def write_file(folder: str, name: str, content: bytes) -> None:
    path = os.path.join(folder, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def as_json(value: object) -> bytes:
    # In ASCII, because `datasets` and `transformers` read some files in the system's encoding.
    return json.dumps(value, indent=2).encode() + b"\n"


def read(folder: str) -> Manifest:
    path = os.path.join(folder, NAME)
    if not os.path.isfile(path):
        reason = f"it has no {NAME}" if os.path.isdir(folder) else "there is no such folder"
        raise FileError(f"cannot load {folder}: {reason}; give the folder that sdkfast convert wrote")
    with file_errors(f"read {path}"), open(path, "rb") as file:
        content = file.read()
    try:
        manifest: Manifest = json.loads(content)
        if manifest["format_version"] > FORMAT_VERSION:
            raise FileError(
                f"cannot load {folder}: it has format {manifest['format_version']}, and this sdkfast "
                f"reads up to {FORMAT_VERSION}; upgrade sdkfast"
            )
        _check(manifest)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as cause:
        raise FileError(
            f"cannot load {folder}: its {NAME} is damaged or not sdkfast's ({cause!r}); convert the data "
            "again"
        ) from None
    return manifest


def _check(manifest: Manifest) -> None:
    dict(manifest["problems"])
    for name in [*manifest["contents"], *manifest["tasks"], *manifest["tokenizers"]]:
        if os.path.isabs(name) or {"", ".", ".."} & set(name.split("/")) or {"\\", ":", "\0"} & set(name):
            raise ValueError(f"the path {name!r} leads out of the folder")
    for task in manifest["tasks"].values():
        list(task["labels"])
        if task["tokenizer"] is not None:
            dict(manifest["tokenizers"][task["tokenizer"]])
        for split in task["splits"].values():
            int(split["rows"])
            for name in split["files"]:
                int(manifest["contents"][name]["bytes"])


def is_output_folder(folder: str) -> bool:
    """Whether some version of sdkfast wrote the folder."""
    try:
        with open(os.path.join(folder, NAME), "rb") as file:
            return b'"sdkfast_version"' in file.read(256)
    except OSError:
        return False
