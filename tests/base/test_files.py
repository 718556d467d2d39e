import numpy as np
import pytest

from kbars.base import KbarsError
from kbars.base.files import load_arrays, save_arrays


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
