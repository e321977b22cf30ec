"""Run every check: linters, type checks, the import rules, the manual and the tests, with a real browser.

uv run --group test scripts/check.py [PYTEST ARGUMENTS]
"""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent


def run(program: str, *arguments: str, folder: Path = ROOT) -> None:
    print("$", program, *arguments, flush=True)
    status = subprocess.run([shutil.which(program) or program, *arguments], cwd=folder).returncode
    if status:
        sys.exit(status)


def compile_kernels() -> None:
    """Build a small atlas, so that each of pytest's processes need not compile the same kernels."""
    with TemporaryDirectory() as folder:
        survey, atlas = f"{folder}/survey.npz", f"{folder}/atlas"
        run("oddstar", "--quiet", "simulate", survey, "--stars", "200")
        run("oddstar", "--quiet", "build", survey, "-o", atlas, "--trees", "8", "--max-fit", "100")


def check_without_running() -> None:
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    run("mkdocs", "build", "--strict")
    run("npm", "ci", "--ignore-scripts", "--include=dev", folder=ROOT / "web")
    for script in ("lint", "typecheck", "build"):
        run("npm", "run", "--silent", script, folder=ROOT / "web")


def main() -> None:
    with ThreadPoolExecutor(1) as pool:
        compiling = pool.submit(compile_kernels)
        check_without_running()
        compiling.result()
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")
    run("pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:])


if __name__ == "__main__":
    main()
