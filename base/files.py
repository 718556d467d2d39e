"""Files that are written whole or not at all, and that say which version they are."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import platformdirs

from .arrays import Array
from .errors import KbarsError

PathLike: TypeAlias = str | os.PathLike[str]


def cache_folder() -> Path:
    """Where kbars keeps what it can make again: `KBARS_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("KBARS_CACHE_DIR") or platformdirs.user_cache_path("kbars"))


@contextmanager
def staged_folder(folder: PathLike) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once all are written and on disk.

    A failure in the block leaves `folder` as it was, and files of other names are never touched.
    """
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".kbars-") as stage:
            yield Path(stage)
            files = sorted(Path(stage).iterdir())
            for file in files:
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
            for file in files:
                file.replace(folder / file.name)
    except OSError as error:
        raise KbarsError(f"Cannot write to {folder}: {error.strerror or error}.") from error


@contextmanager
def staged_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the block ends well."""
    path = Path(path)
    with staged_folder(path.parent) as stage:
        yield stage / path.name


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
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own errors for bad bytes
        raise KbarsError(f"{path} is damaged, or is not a saved {kind}. Make it again.") from error
    if found != kind:
        raise KbarsError(f"{path} holds a {found}, not a {kind}.")
    if stored > version:
        raise KbarsError(f"{path} has format version {stored}; this kbars reads up to {version}. Upgrade kbars.")
    return settings, arrays


def restore_arrays(path: PathLike, stored: Mapping[str, Array], targets: Mapping[str, Array]) -> None:
    """Copy stored arrays into a model's own. Compiled loops check no bounds, so the shapes must agree."""
    for name, target in targets.items():
        if name not in stored or (stored[name].shape, stored[name].dtype) != (target.shape, target.dtype):
            raise KbarsError(f"{path} is damaged: its {name!r} does not fit its settings. Make it again.")
        target[...] = stored[name]
