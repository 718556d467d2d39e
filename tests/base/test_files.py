import numpy as np
import pytest

from kbars.base import KbarsError
from kbars.base.files import load_arrays, save_arrays, staged_folder


def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KbarsError, match="No space left"), staged_folder(tmp_path) as stage:
        (stage / "a").write_text("new")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "old")]


def test_a_write_keeps_files_of_other_names(tmp_path):
    (tmp_path / "mine").write_text("kept")
    with staged_folder(tmp_path) as stage:
        (stage / "a").write_text("new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "new", "mine": "kept"}


def test_stored_arrays_are_checked_for_kind_version_and_damage(tmp_path):
    path = tmp_path / "model"
    save_arrays(path, "thing", 2, {"k": np.int64(3)}, {"x": np.arange(300)})
    settings, arrays = load_arrays(path, "thing", 2)
    assert settings == {"k": 3} and arrays["x"].sum() == 44850
    with pytest.raises(KbarsError, match="Upgrade kbars"):
        load_arrays(path, "thing", 1)
    with pytest.raises(KbarsError, match="not a gadget"):
        load_arrays(path, "gadget", 2)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(KbarsError, match="damaged"):
        load_arrays(path, "thing", 2)
