"""Turns multi-task NLP labels in JSON Lines into exact, model-ready Arrow datasets.

Everything public is named here. Modules that start with an underscore may change in any release.
"""

from sdkfast._convert import convert
from sdkfast._corpus import Corpus, load
from sdkfast._errors import (
    DataError,
    DataWarning,
    Error,
    FileError,
    MissingExtraError,
    TokenizerError,
    UsageError,
)
from sdkfast._native import VERSION as __version__
from sdkfast._stream import stream

__all__ = [
    "Corpus",
    "DataError",
    "DataWarning",
    "Error",
    "FileError",
    "MissingExtraError",
    "TokenizerError",
    "UsageError",
    "__version__",
    "convert",
    "load",
    "stream",
]
