import os
import subprocess
import sys

import psutil
import pytest

from oddstar.errors import InputError
from oddstar.processes import map_processes

SCRIPT = """
import os
from oddstar.processes import map_processes

print("started")
for folder in "ab":
    os.mkdir(folder)
    os.chdir(folder)
    names = [str(i) for i in range(99)]
    assert list(map_processes(os.path.abspath, names)) == list(map(os.path.abspath, names))
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("ODDSTAR_THREADS", "2")


def test_an_unguarded_script_runs_once_and_its_processes_follow_it_to_another_folder(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")


def test_a_process_that_dies_gives_a_message_and_the_next_call_works():
    with pytest.raises(InputError, match="lack of memory"):
        list(map_processes(os._exit, 40 * [1]))
    assert list(map_processes(abs, range(-40, 0))) == list(range(40, 0, -1))


def test_the_processes_end_when_the_build_is_killed():
    script = (
        "import time; from oddstar.processes import map_processes\n"
        "for _ in map_processes(time.sleep, 16 * [0] + 99 * [100]): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as build:
        build.stdout.readline()
        workers = psutil.Process(build.pid).children()
        build.kill()
    _, left = psutil.wait_procs(workers, timeout=60)
    assert workers and not [one for one in left if one.status() != psutil.STATUS_ZOMBIE]
