import os
import subprocess
import sys

SCRIPT = "from kbars.data.fills import fill_prices; print(fill_prices([1, 2], [5, 6], [7, 8]))"


def test_compiling_is_announced_once_and_a_damaged_cache_is_made_again(tmp_path):
    def announces():
        environment = {**os.environ, "KBARS_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
        assert done.stdout == "[5. 6.]\n", done.stderr
        return "compiling" in done.stderr

    assert announces()
    files = list(tmp_path.rglob("*.nb[ic]"))
    for file in files:
        file.write_bytes(file.read_bytes()[:50])
    assert files and announces() and not announces()
