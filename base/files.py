"""Files that are written whole or not at all, and that say which version they are."""

import json
import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import platformdirs

from .arrays import Array
from .errors import KbarsError

PathLike: TypeAlias = str | os.PathLike[str]

_PARTIAL = ".kbars-partial-"
_ABANDONED_SECONDS = 86_400


def cache_folder() -> Path:
    """Where kbars keeps what it can make again: `KBARS_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("KBARS_CACHE_DIR") or platformdirs.user_cache_path("kbars")).expanduser()


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make `folder`, and turn a failure to write in the block into one line."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        reason = "it is a file, not a folder" if os.path.isfile(folder) else error.strerror or error  # noqa: PTH113
        raise KbarsError(f"Cannot write to {folder}: {reason}.") from error


@contextmanager
def staged_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the block ends well."""
    path = Path(path).expanduser()
    with writing_to(path.parent), tempfile.TemporaryDirectory(dir=path.parent, prefix=_PARTIAL) as stage:
        _remove_abandoned(path.parent.absolute())
        file = Path(stage, path.name)
        yield file
        flush_to_disk(file)
        file.replace(path)


def flush_to_disk(path: Path) -> None:
    """Wait until the file would survive a power cut, so that its name never arrives before its bytes."""
    with path.open("rb+") as handle:
        os.fsync(handle.fileno())


@cache  # once for each folder, since a cache of downloads may hold thousands of files
def _remove_abandoned(folder: Path) -> None:
    """Remove what killed runs were writing. Age tells it from the work of a run that is still alive."""
    for stage in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            if time.time() - stage.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(stage)


def require_version(path: PathLike, stored: int, version: int) -> None:
    """Refuse a file of a newer format than `version`."""
    if stored > version:
        raise KbarsError(f"{path} has format version {stored}; this kbars reads up to {version}. Upgrade kbars.")


def save_arrays(
    path: PathLike, kind: str, version: int, settings: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Store arrays as a NumPy archive, with a JSON header that gives their kind, version and settings."""
    header = json.dumps({"kind": kind, "version": version, "settings": settings}, default=np.generic.item)
    with staged_file(path) as stage, stage.open("wb") as handle:
        np.savez_compressed(handle, allow_pickle=False, header=header, **arrays)


def load_arrays(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read the settings and arrays that `save_arrays` stored, refusing other kinds and newer versions."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            arrays = {Path(name).stem: np.load(archive.open(name)) for name in archive.namelist()}
        header = json.loads(arrays.pop("header").item())
        found, stored, settings = header["kind"], int(header["version"]), header["settings"]
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise KbarsError(f"Cannot read {path}: {error.strerror}.") from error
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own errors for bad bytes
        raise KbarsError(f"{path} is damaged, or is not a saved {kind}. Make it again.") from error
    if found != kind:
        raise KbarsError(f"{path} holds a {found}, not a {kind}.")
    require_version(path, stored, version)
    return settings, arrays


@contextmanager
def stored_settings(path: PathLike) -> Iterator[None]:
    """Blame the file if the block cannot use the settings that were read from it."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise KbarsError(f"{path} is damaged: its settings cannot be used. Make it again.") from error


def restore_arrays(path: PathLike, stored: Mapping[str, Array], targets: Mapping[str, Array]) -> None:
    """Copy stored arrays into a model's own. Compiled loops check no bounds, so the shapes must agree."""
    for name, target in targets.items():
        if name not in stored or (stored[name].shape, stored[name].dtype) != (target.shape, target.dtype):
            raise KbarsError(f"{path} is damaged: its {name!r} does not fit its settings. Make it again.")
        target[...] = stored[name]
