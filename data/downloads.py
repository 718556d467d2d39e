"""The cache of downloads: a Parquet file for each thing, which is only ever replaced whole."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from filelock import FileLock

from ..base.errors import KbarsError
from ..base.files import cache_folder, staged_file

_VERSION = 1
_HEADER = b"kbars"


class Download(NamedTuple):
    """A table, when it was fetched, and when it stops being current. Both times are in UTC."""

    table: pd.DataFrame
    fetched: pd.Timestamp
    expires: pd.Timestamp

    @property
    def current(self) -> bool:
        """Whether asking again could bring nothing new."""
        return self.fetched <= now() < self.expires


def now() -> pd.Timestamp:
    """The time in UTC."""
    return pd.Timestamp.now("UTC")


def download_folder() -> Path:
    """Where downloads are kept: `KBARS_DOWNLOAD_DIR`, or `downloads` in kbars' cache folder."""
    return Path(os.environ.get("KBARS_DOWNLOAD_DIR") or cache_folder() / "downloads").expanduser()


class Shelf:
    """The place of one download in the cache.

    A cache that cannot be read or written never stops a download: what went wrong is added to `notes`.
    """

    def __init__(self, kind: str, name: str) -> None:
        # The prefix keeps tickers such as PRN from naming a device on Windows.
        self.path = download_folder() / f"{kind}-{quote(name, safe='')}.parquet"
        self.name = name
        self.notes: list[str] = []
        self._newer = self._damaged = False

    def read(self) -> Download | None:
        """What is stored, if anything is that this kbars can read."""
        self._newer = self._damaged = False
        try:
            with self.path.open("rb") as file:
                table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True).read(use_threads=False)
            header: dict[str, Any] = json.loads(table.schema.metadata[_HEADER])
            self._newer = header["version"] > _VERSION
            if not self._newer:
                fetched, expires = (pd.Timestamp(header[name]).tz_convert("UTC") for name in ("fetched", "expires"))
                return Download(table.to_pandas(use_threads=False), fetched, expires)
            self._note(f"{self.path} is from a newer kbars, and was neither used nor replaced. Upgrade kbars.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
            self._damaged = True
            self._note(f"{self.path} is damaged, and was not used.")
        return None

    def write(self, download: Download) -> bool:
        """Replace what `read` found, and say whether that could be done."""
        if self._newer:
            return False
        header = {"version": _VERSION, "fetched": download.fetched.isoformat(), "expires": download.expires.isoformat()}
        table = pa.Table.from_pandas(download.table, nthreads=1)
        table = table.replace_schema_metadata({**table.schema.metadata, _HEADER: json.dumps(header)})
        try:
            with staged_file(self.path) as stage:
                pyarrow.parquet.write_table(table, stage, use_dictionary=False, write_page_checksum=True)
                if self._damaged:  # set aside, since past fundamentals cannot be fetched again
                    with suppress(FileNotFoundError):
                        self.path.replace(self.path.with_suffix(".damaged"))
        except KbarsError as error:
            self._note(f"not cached. {error} Set KBARS_DOWNLOAD_DIR to another folder.")
            return False
        return True

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from updating this download meanwhile. Readers need no lock."""
        with ExitStack() as stack:
            with suppress(OSError):  # `write` reports a folder that cannot be written
                stack.enter_context(FileLock(self.path.parent / "locks" / self.path.stem))
            yield

    def _note(self, text: str) -> None:
        if (note := f"{self.name}: {text}") not in self.notes:
            self.notes.append(note)
