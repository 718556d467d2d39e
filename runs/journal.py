"""Keep a long run's finished tasks on disk until it ends, so that it can be stopped and resumed."""

import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.files import cache_folder, load_arrays, save_arrays
from ..base.parallel import as_finished
from ..base.progress import announce
from ..base.version import code_version
from .result import describe_data

Record: TypeAlias = dict[str, Array]

SAVE_EVERY_SECONDS = 2.0  # so a short run writes nothing, and a killed one loses little
_KIND, _VERSION = "walk-forward journal", 1
_KEPT_DAYS = 30
_CODE = code_version()  # of what was imported, even if the files change later


def journal_key(settings: Any, prices: Mapping[str, pd.DataFrame], inputs: Mapping[str, Any] = {}) -> str | None:
    """A name for a run of this code on these `prices` and any other `inputs`, such as tables of fundamentals.

    None if the `settings` hold a function or an object, whose meaning may change unseen.
    """
    facts = [settings, describe_data(prices)["sha256"], _CODE, _library_versions()]
    if inputs:
        import joblib

        facts.append(joblib.hash(dict(inputs)))
    try:
        text = json.dumps(facts, default=np.generic.item)
    except TypeError:
        return None
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def _library_versions() -> list[str]:
    return [version(name) for name in ("numba", "numpy", "pandas", "scikit-learn", "scipy", "skfolio")]


class Journal:
    """The finished tasks of the run named `key`. With no key it keeps nothing.

    As a context manager, it saves what is finished if the block fails, and is removed if the block ends well.
    """

    def __init__(self, key: str | None = None) -> None:
        self._key, self._folder = key, cache_folder() / "journals" / key if key else None
        self._resumed: dict[str, Record] = {}
        self._unsaved: dict[str, Record] = {}
        self._saved_at, self._holds_work = time.monotonic(), False

    def __enter__(self) -> Self:
        if self._folder:
            _remove_abandoned(self._folder.parent)
            for file in sorted(self._folder.glob("*.npz")):
                self._read(file)
        if self._resumed:
            self._holds_work = True
            announce(f"Resuming: {len(self._resumed):,} tasks were finished earlier.")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        elif kind is not None:
            self._save()
            if kind is KeyboardInterrupt:
                announce("Stopped." + " Finished work is saved: run the same again to resume." * self._holds_work)

    def run(
        self, stage: str, function: Callable[[Any], Record], tasks: Sequence[Any], description: str, **how: bool
    ) -> list[Record]:
        """As `spread`, but leaving out the tasks of this `stage` that an earlier run finished."""
        records = [self._resumed.pop(f"{stage}-{place}", {}) for place in range(len(tasks))]
        missing = [place for place, record in enumerate(records) if not record]
        for turn, record in as_finished(function, [tasks[place] for place in missing], description, **how):
            records[missing[turn]] = record
            if self._folder:
                self._unsaved[f"{stage}-{missing[turn]}"] = record
                if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
                    self._save()
        return records

    def _read(self, file: Path) -> None:
        try:
            settings, arrays = load_arrays(file, _KIND, _VERSION)
        except KbarsError:
            announce(f"{file} cannot be read, so its work will be done again.")
            return
        for name, values in arrays.items() if settings.get("key") == self._key else ():
            task, _, field = name.partition(" ")
            self._resumed.setdefault(task, {})[field] = values

    def _save(self) -> None:
        if not (self._folder and self._unsaved):
            return
        arrays = {f"{task} {field}": record[field] for task, record in self._unsaved.items() for field in record}
        try:
            save_arrays(self._folder / f"{uuid.uuid4().hex}.npz", _KIND, _VERSION, {"key": self._key}, arrays)
            self._holds_work = True
        except KbarsError as error:
            announce(f"{error} The run goes on, but cannot be resumed.")
            self._folder = None
        self._unsaved, self._saved_at = {}, time.monotonic()


def _remove_abandoned(journals: Path) -> None:
    try:
        for folder in journals.iterdir():
            if time.time() - folder.stat().st_mtime > _KEPT_DAYS * 86_400:
                shutil.rmtree(folder, ignore_errors=True)
    except OSError:  # there are none yet, or another run has just removed its own
        pass
