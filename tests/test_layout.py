import ast
import subprocess
import sys
from pathlib import Path

import pytest

FOLDERS = ["base", "data", "clustering", "indicators", "portfolio", "strategies", "runs", "reports", "cli"]
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_from_those_before_it(folder):
    imported = set()
    for file in (ROOT / folder).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                imported |= {node.module.split(".")[0]} if node.module else {alias.name for alias in node.names}
    assert imported <= set(FOLDERS[: FOLDERS.index(folder)])
    assert (ROOT / folder / "py.typed").exists()


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, kbars.cli.main; print(*{'numpy', 'pandas', 'numba', 'backtrader'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
