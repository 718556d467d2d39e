"""A folder that holds the files of one run, and never a mix of two."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from .errors import KbarsError
from .files import PathLike, flush_to_disk, require_version, writing_to

_LOCK, _STAGE, _MANIFEST = ".kbars-lock", ".kbars-stage", ".kbars-files.json"
_VERSION = 1


@contextmanager
def staged_folder(folder: PathLike, names: Sequence[str]) -> Iterator[Path]:
    """Yield an empty folder in which to write `names`, which then replace the last run's files in `folder`.

    A failure leaves `folder` as it was. A kill leaves files of one run only, and the first of `names` only
    if all the rest are there. A manifest lists the run's files, so that the user's own are never touched.
    """
    folder = Path(folder).expanduser()
    stage = folder / _STAGE
    with writing_to(folder), FileLock(folder / _LOCK):
        outgoing = _outgoing(folder, names)
        shutil.rmtree(stage, ignore_errors=True)  # under the lock, it can only be a killed run's
        new, old = stage / "new", stage / "old"
        try:
            new.mkdir(parents=True)
            old.mkdir()
            yield new
            manifest = {"version": _VERSION, "sha256": {name: _digest(new / name) for name in names}}
            (new / _MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
            incoming = [_MANIFEST, *reversed(names)]
            for name in incoming:
                flush_to_disk(new / name)
            _move_all([(folder / name, old / name) for name in outgoing] + [(new / n, folder / n) for n in incoming])
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _outgoing(folder: Path, names: Sequence[str]) -> list[str]:
    """The last run's files, then their manifest. A file that the user has edited stays unless its name is needed."""
    present = {path.name for path in folder.iterdir() if path.is_file()}
    listed = _read_manifest(folder / _MANIFEST) if _MANIFEST in present else {}
    for name in names:
        if (folder / name).exists() and not (name in listed and name in present):
            raise KbarsError(
                f"Cannot write to {folder}: kbars has no record of writing its {name}. Move it, or use another folder."
            )
    ours = [name for name in listed if name in present and (name in names or _digest(folder / name) == listed[name])]
    return ours + [_MANIFEST] * (_MANIFEST in present)


def _read_manifest(path: Path) -> dict[str, str]:
    try:
        manifest = json.loads(path.read_bytes())
        stored, digests = int(manifest["version"]), dict(manifest.get("sha256", {}))
    except (ValueError, KeyError, TypeError) as error:
        raise KbarsError(f"{path} is damaged. Remove it with the old report, or use another folder.") from error
    require_version(path, stored, _VERSION)
    return digests


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none: Windows will not move a table that is open in a spreadsheet."""
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
