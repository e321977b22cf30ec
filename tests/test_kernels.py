import os
import subprocess
import sys

from oddstar.kernels import aligned

FILES = {
    "__init__.py": '"""A toy package."""',
    "inner.py": """
from oddstar.kernels import kernel
from toy.constants import (
    VALUE,
)

@kernel
def inner():
    return VALUE
""",
    "outer.py": """
from oddstar.kernels import kernel
from toy import inner

@kernel
def outer():
    return inner.inner()
""",
}


def test_a_change_in_one_file_reaches_the_cached_kernels_of_those_that_import_it(tmp_path):
    def run(files):
        """The kernel's result, and whether it came from the cache."""
        for name, source in files.items():
            (tmp_path / "toy" / name).write_text(source)
        code = "from toy.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, env=env, text=True
        ).split()

    (tmp_path / "toy").mkdir()
    assert run(FILES | {"constants.py": "VALUE = 1"}) == ["1", "0"]
    assert run({"unrelated.py": "VALUE = 3"}) == ["1", "1"]
    assert run({"constants.py": "VALUE = 2"}) == ["2", "0"]


def test_aligned_arrays_start_a_cache_line():
    arrays = [aligned((size, 3), "f4") for size in range(1, 20)]
    assert [(one.ctypes.data % 64, one.shape) for one in arrays] == [(0, (size, 3)) for size in range(1, 20)]
