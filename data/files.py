"""Find the user's files, and open them: text, workbooks and Parquet."""

import csv
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from charset_normalizer import from_bytes

from ..base.errors import KbarsError
from ..base.files import PathLike
from .settings import MAX_ROWS, MAX_TEXT_BYTES

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PACKED = (".gz", ".bz2", ".zst", ".zip")
SUFFIXES = (".csv", ".tsv", ".txt", ".prn", *PARQUET, *WORKBOOKS, *_PACKED)

_DAMAGE = (OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, pa.ArrowException)
_BLOCK_BYTES = 50_000_000


def existing_path(name: PathLike) -> Path | None:
    """The file or folder of this name, if there is one."""
    # pathlib would raise for an unknown ~user and for a name that is too long, and take "" for this folder.
    path = os.path.expanduser(name)  # noqa: PTH111
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def table_files(folder: Path, pattern: str) -> list[Path]:
    """The tables in a folder that match a glob, without hidden files and spreadsheets' lock files."""
    files = (file for file in sorted(folder.glob(pattern)) if file.suffix.lower() in SUFFIXES and file.is_file())
    return [file for file in files if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)]


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn a failure to read `path` in the block into one line. `faults` are a library's own errors for bad bytes."""
    try:
        yield
    except FileNotFoundError as error:
        raise KbarsError(f"There is no file {path}.") from error
    except (*_DAMAGE, *faults) as error:
        raise KbarsError(f"Cannot read {path}: {' '.join(str(error).split())[:300]}") from error


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of the file or table in front of the block's errors."""
    try:
        yield
    except KbarsError as error:
        raise type(error)(" ".join(f"{source}: {error}".splitlines())) from error


def read_text(path: Path) -> str:
    """A file's text, unpacked. It is empty if the file is not text."""
    with reading(path, NotImplementedError):  # an unknown kind of zip
        return str(from_bytes(_unpack(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file's frame."""
    with reading(path, KeyError, TypeError):  # damaged pandas metadata
        with pyarrow.parquet.ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise KbarsError(f"it has {file.metadata.num_rows:,} rows, and the limit is {MAX_ROWS:,}. Split it.")
            table = file.read()
        table.validate(full=True)
        return table.to_pandas(split_blocks=True, self_destruct=True)


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet of a workbook, as rows of text."""
    from python_calamine import CalamineError

    with reading(path, CalamineError, OverflowError), path.open("rb") as file:
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="calamine")
    return {str(name): [list(map(_cell_text, row)) for row in cells.to_numpy()] for name, cells in sheets.items()}


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    return text + "0" * (text[-4:-3] == ".")  # 1.234 could be taken for a thousand and more; 1.2340 cannot


def _unpack(path: Path) -> bytes:
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(files) != 1 or archive.getinfo(files[0]).flag_bits & 1:
            raise KbarsError("only a zip of one file, with no password, is read. Unpack it, and give the folder.")
        stream = archive.open(files[0])
    else:
        stream = pa.input_stream(path) if path.suffix in _PACKED else path.open("rb")
    with stream:  # in blocks, since a packed file does not say how much it holds
        blocks = list(islice(iter(lambda: stream.read(_BLOCK_BYTES), b""), MAX_TEXT_BYTES // _BLOCK_BYTES + 1))
    if sum(map(len, blocks)) > MAX_TEXT_BYTES:
        raise KbarsError(f"it holds over {MAX_TEXT_BYTES:,} bytes of text. Split it, or save it as Parquet.")
    return b"".join(blocks)
