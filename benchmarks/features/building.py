"""What `benchmarks.features.everything` measures of a build: its stages, memory, rebuilds and `score`."""

from functools import partial
from pathlib import Path

from benchmarks.processes import run
from benchmarks.timing import timed
from oddstar.pipeline.scoring import score
from oddstar.simulate.survey import simulate
from oddstar.simulate.writing import write_survey
from oddstar.store.stars import Stars

_SCORE_BATCHES = (100, 1000, 10_000)


def time_build(arguments: list[object], atlas: Path) -> dict[str, float]:
    """Run `oddstar build`."""
    peak, seconds = timed(lambda: run("build", *arguments, "-o", atlas))
    stars = Stars(atlas)
    return {f"Stage {stage}, s": spent for stage, spent in stars.info()["seconds"].items()} | {
        "Whole build, s": seconds,
        "Peak memory without mapped files, GB": peak,
        "Atlas on disk, GB": sum(stars.manifest.files.values()) / 1e9,
    }


def measure(count: int, seed: int, scratch: Path) -> dict[str, float]:
    """Simulate a survey, build it, score new stars against it, and build it again."""
    survey, atlas = scratch / "survey.npz", scratch / "atlas"
    write_survey(survey, count, seed)
    results = time_build([survey], atlas)
    stars = Stars(atlas)
    new = simulate(max(_SCORE_BATCHES), seed + 1)
    score(stars, new.take(slice(50)))  # Loads the kernels.
    for size in _SCORE_BATCHES:
        seconds = timed(partial(score, stars, new.take(slice(size))))[1]
        results[f"`score` of {size:,} stars, ms a star"] = 1000 * seconds / size
    catalog = scratch / "catalog.parquet"
    stars.table(names=["source_id"]).with_row_index("number").write_parquet(catalog)
    rebuild = partial(run, "build", survey, "-o", atlas)
    results["Rebuild with nothing changed, s"] = timed(rebuild)[1]
    results["Rebuild with a new catalog, s"] = timed(partial(rebuild, "--catalog", catalog))[1]
    return results
