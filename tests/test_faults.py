"""Whatever stops a run, the earlier output stays whole and the next run leaves nothing behind."""

import os
import signal
import subprocess
import time

import pytest

import sdkfast
from support import EXAMPLE, command, jsonl, snapshot, tagged


@pytest.fixture
def out(tmp_path):
    """An earlier output, which must be unchanged when the test ends."""
    folder = sdkfast.convert(EXAMPLE, tmp_path / "place" / "out", tokenizer="none").path
    before = snapshot(folder)
    yield folder
    assert snapshot(folder) == before


def start_writing(out):
    """A run that has written part of its output, and waits for more input."""
    arguments = command("convert", "-", out, "--tokenizer", "none", "--overwrite")
    process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdin.write(jsonl([tagged(1)]) * 30_000)
    process.stdin.flush()
    while not list(out.parent.glob(".*/new/pos/train/*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_a_run_that_waits_for_input(out, sent, status):
    with start_writing(out) as process:
        process.send_signal(sent)
        assert process.wait(60) == status
        assert process.stderr.read() == b"sdkfast: interrupted\n"
    assert os.listdir(out.parent) == ["out"]
