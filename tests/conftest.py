from itertools import count

import pytest

import sdkfast
from support import write


@pytest.fixture
def convert(tmp_path):
    """Converts samples, or a file's bytes, into a new folder. Rows are words unless a tokenizer is given."""
    numbers = count()

    def convert(samples, **options):
        number = next(numbers)
        source = write(tmp_path / f"input-{number}.jsonl", samples)
        return sdkfast.convert(source, tmp_path / f"out-{number}", **{"tokenizer": "none", **options})

    return convert
