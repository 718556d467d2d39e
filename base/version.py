"""A name for the code that is running, which changes whenever a result could."""

import functools
import hashlib
from pathlib import Path

_FOLDERS = ("base", "data", "clustering", "indicators", "portfolio", "strategies", "runs")


@functools.cache
def code_version() -> str:
    """A hash of every source file that takes part in a computation, whatever its line endings."""
    root = Path(__file__).parents[1]
    sources = (path.read_text("utf-8") for folder in _FOLDERS for path in sorted((root / folder).glob("*.py")))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]
