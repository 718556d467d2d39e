"""A name for the code that is running, which changes whenever a result could."""

import functools
import hashlib
from pathlib import Path

_FOLDERS = ("base", "data", "clustering", "indicators", "portfolio", "strategies", "runs")


@functools.cache
def code_version(containing: str = "") -> str:
    """A hash of the source files that take part in a computation and hold this text, whatever their line endings."""
    root = Path(__file__).parents[1]
    sources = (path.read_text("utf-8") for folder in _FOLDERS for path in sorted((root / folder).glob("*.py")))
    return hashlib.sha256("".join(source for source in sources if containing in source).encode()).hexdigest()[:16]
