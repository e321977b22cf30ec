"""Kill builds at random moments, and check that nothing is lost.

Each trial starts a build over an earlier atlas (every third one, into a new folder) and signals it. The
folder must then hold a whole atlas, the old one or the new, and a rerun must end with the same bytes as an
unbroken build. Run: python -m benchmarks.features.kill_build [--stars N] [--kills N]
"""

import argparse
import hashlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import command
from benchmarks.timing import print_table
from oddstar.errors import InputError
from oddstar.simulate.writing import write_survey
from oddstar.store.stars import Stars


@dataclass(frozen=True)
class Outcome:
    signal_name: str
    last_message: str
    """The build's last words, which tell where it was."""
    interrupted: bool
    problem: str | None


def fingerprint(path: Path) -> str:
    """A hash of every byte of an atlas's stages, or the reason why it does not open."""
    try:
        stars = Stars(path)
        stars.table()
    except InputError as error:
        return str(error)
    hasher = hashlib.sha256()
    for name in stars.manifest.files:
        hasher.update((path / "stages" / name).read_bytes())
    return hasher.hexdigest()


def start_build(inputs: Path, path: Path, options: Sequence[str]) -> "subprocess.Popen[str]":
    """Start the command, and wait until it has taken the folder."""
    (path / "build.lock").unlink(missing_ok=True)
    process = subprocess.Popen(
        command("build", inputs, "-o", path, "--forget", "all", *options),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs ignore Ctrl-C.
    )
    while process.poll() is None and not (path / "build.lock").exists():
        time.sleep(0.005)
    return process


def run_build(inputs: Path, path: Path, options: Sequence[str]) -> float:
    """Build to the end. Returns the seconds spent with the folder taken."""
    process = start_build(inputs, path, options)
    start = last_word = time.monotonic()
    assert process.stderr is not None
    with process:
        lines = []
        for line in process.stderr:
            lines.append(line)
            last_word = time.monotonic()
    if process.returncode:
        raise RuntimeError("".join(lines))
    return last_word - start


def kill_trial(
    inputs: Path, scratch: Path, options: Sequence[str], signals: Sequence[signal.Signals], seed: int
) -> list[Outcome]:
    """One trial for each signal, each at a random moment of its own share of the build's duration."""
    earlier, unbroken, path = scratch / "earlier", scratch / "unbroken", scratch / "trial"
    run_build(inputs, earlier, [*options, "--seed", "1", "--normalize", "median"])
    seconds = run_build(inputs, unbroken, options)
    old, new = fingerprint(earlier), fingerprint(unbroken)
    chance, outcomes = random.Random(seed), []
    for number, chosen in enumerate(signals):
        over_earlier = number % 3 != 1
        if over_earlier:
            shutil.copytree(earlier, path)
        process = start_build(inputs, path, options)
        time.sleep(seconds * (number + chance.random()) / len(signals))
        process.send_signal(chosen)
        log = process.communicate()[1]
        left = fingerprint(path)
        usable = left in (old, new) or (not over_earlier and "has not finished" in left)
        run_build(inputs, path, options)
        problems = {
            f"after the signal: {left}": not usable,
            "a traceback": "Traceback" in log and left != new,
            "the rerun differs": fingerprint(path) != new,
            "a draft remains": any(path.glob("stages/draft*")),
        }
        problem = next((text for text, found in problems.items() if found), None)
        last = [line for line in log.splitlines() if line and not line.startswith("Stopped")] or ["-"]
        outcomes.append(Outcome(chosen.name, last[-1][:40], left != new, problem))
        shutil.rmtree(path)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=2000)
    parser.add_argument("--trees", type=int, default=60)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    signals = [(signal.SIGKILL, signal.SIGINT)[number % 2] for number in range(arguments.kills)]
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch, "simulated")
        write_survey(inputs, arguments.stars, 0)
        outcomes = kill_trial(
            inputs, Path(scratch), ["--trees", str(arguments.trees)], signals, arguments.seed
        )
    print_table(
        f"Builds of {arguments.stars:,} simulated stars, killed",
        ["Signal", "Last message", "Before the new atlas was whole", "Problem"],
        [
            (o.signal_name, o.last_message, "yes" if o.interrupted else "no", o.problem or "none")
            for o in outcomes
        ],
    )
    sys.exit(any(outcome.problem for outcome in outcomes))


if __name__ == "__main__":
    main()
