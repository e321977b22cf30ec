"""Run every check: linters, type checks, the import rules, the manual and the tests, with a real browser.

uv run --group test scripts/check.py [PYTEST ARGUMENTS]
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run(program: str, *arguments: str, folder: Path = ROOT) -> None:
    print("$", program, *arguments, flush=True)
    status = subprocess.run([shutil.which(program) or program, *arguments], cwd=folder).returncode
    if status:
        sys.exit(status)


def main() -> None:
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    run("mkdocs", "build", "--strict")
    run("npm", "ci", "--ignore-scripts", "--include=dev", folder=ROOT / "web")
    for script in ("lint", "typecheck", "build"):
        run("npm", "run", "--silent", script, folder=ROOT / "web")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")
    run("pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:])


if __name__ == "__main__":
    main()
