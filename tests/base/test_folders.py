import errno
import itertools
import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest

from kbars.base import KbarsError, files
from kbars.base.folders import staged_folder

OLD, NEW = ["page", "both", "old"], ["page", "both", "new"]
forks = pytest.mark.skipif(os.name == "nt", reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def write(folder, names, text):
    with staged_folder(folder, names) as stage:
        for name in names:
            (stage / name).write_text(text)


def shown(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if not file.name.startswith(".")}


def fail_at(step, failure, patch):
    """Let `step` flushes and moves succeed, and call `failure` in place of the next."""
    steps = itertools.count()

    def failing(real):
        return lambda *arguments: failure() if next(steps) == step else real(*arguments)

    patch(os, "fsync", failing(os.fsync))
    patch(Path, "replace", failing(Path.replace))


def killed_at(step, work):
    """Run `work` in a child that dies at that step with no clean-up. False if it had fewer steps."""
    if not (child := os.fork()):
        try:
            fail_at(step, lambda: os._exit(9), setattr)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


@forks
def test_a_kill_at_any_step_leaves_one_runs_files_and_the_next_run_clears_up(tmp_path):
    for step in itertools.count():
        folder = tmp_path / str(step)
        write(folder, OLD, "first")
        (folder / "mine").write_text("kept")
        killed = killed_at(step, lambda folder=folder: write(folder, NEW, "second"))
        left = shown(folder)
        assert left.pop("mine") == "kept" and len(set(left.values())) <= 1
        assert "page" not in left or left in (dict.fromkeys(OLD, "first"), dict.fromkeys(NEW, "second"))
        write(folder, ["page"], "third")
        assert shown(folder) == {"page": "third", "mine": "kept"} and not any(map(Path.is_dir, folder.iterdir()))
        if not killed:
            break
    assert step > 2 * len(NEW)


@pytest.mark.parametrize("step", range(12))
def test_a_full_disk_at_any_step_leaves_the_folder_as_it_was(tmp_path, monkeypatch, step):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path, OLD, "first")
    before = {file.name: file.read_text() for file in tmp_path.iterdir()}
    fail_at(step, full, monkeypatch.setattr)
    with pytest.raises(KbarsError, match="No space left"):
        write(tmp_path, NEW, "second")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == before


def test_two_runs_into_one_folder_take_turns(tmp_path):
    second = threading.Thread(target=write, args=(tmp_path, NEW, "second"))
    with staged_folder(tmp_path, OLD) as stage:
        for name in OLD:
            (stage / name).write_text("first")
        second.start()
        second.join(0.2)
        assert shown(tmp_path) == {}
    second.join()
    assert shown(tmp_path) == dict.fromkeys(NEW, "second")


def test_the_users_files_are_neither_replaced_nor_removed(tmp_path):
    write(tmp_path, OLD, "first")
    (tmp_path / "old").write_text("edited")
    (tmp_path / "new").write_text("mine")
    with pytest.raises(KbarsError, match="no record of writing its new"):
        write(tmp_path, NEW, "second")
    write(tmp_path, ["page"], "second")
    assert shown(tmp_path) == {"page": "second", "old": "edited", "new": "mine"}


@pytest.mark.parametrize(("text", "words"), [("{", "damaged"), ("[]", "damaged"), ('{"version": 2}', "Upgrade")])
def test_a_damaged_or_newer_manifest(tmp_path, text, words):
    write(tmp_path, OLD, "first")
    (tmp_path / ".kbars-files.json").write_text(text)
    with pytest.raises(KbarsError, match=words):
        write(tmp_path, NEW, "second")
    assert shown(tmp_path) == dict.fromkeys(OLD, "first")


def test_a_manifest_steers_no_path(tmp_path):
    write(tmp_path, OLD, "first")
    write(tmp_path / "inner", OLD, "first")
    manifest = tmp_path / "inner/.kbars-files.json"
    digests = json.loads(manifest.read_text())["sha256"]
    manifest.write_text(json.dumps({"version": 1, "sha256": digests | {"../old": digests["old"]}}))
    write(tmp_path / "inner", NEW, "second")
    assert (tmp_path / "old").exists()


def test_the_stored_manifest_still_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored/report-manifest-1.json", tmp_path / ".kbars-files.json")
    (tmp_path / "report.html").write_text("first")
    write(tmp_path, ["report.html"], "second")
    assert shown(tmp_path) == {"report.html": "second"}


@forks
@pytest.mark.parametrize("step", [0, 1])
def test_a_kill_keeps_the_old_file_and_its_remains_go_once_they_are_old(tmp_path, step):
    def save(number):
        files._remove_abandoned.cache_clear()  # as in a new process
        files.save_arrays(tmp_path / "model", "thing", 1, {"number": number}, {})

    save(1)
    assert killed_at(step, lambda: save(2))
    assert files.load_arrays(tmp_path / "model", "thing", 1)[0] == {"number": 1}
    (remains,) = tmp_path.glob(".*")
    save(3)
    assert remains.exists(), "it might be a live run's"
    os.utime(remains, (0, time.time() - 2 * 86_400))
    save(4)
    assert [file.name for file in tmp_path.iterdir()] == ["model"]
