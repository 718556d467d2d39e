"""The type of an array in signatures. Docstrings give the shapes and units."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
