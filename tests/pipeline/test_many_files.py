from oddstar.pipeline.ingest import grid, inputs
from tests.pipeline.builds import assert_same_stars, build, save, survey


def test_processes_and_files_kept_from_the_sample_give_the_atlas_that_threads_do(tmp_path, monkeypatch):
    monkeypatch.setenv("ODDSTAR_THREADS", "2")
    for star in range(120):
        save(tmp_path / "in" / f"{star}.npz", survey(1, star))
    (tmp_path / "in" / "50.fits").write_bytes(b"SIMPLE  = cut short")
    with monkeypatch.context() as patch:
        patch.setattr(grid, "_KEPT_VALUES", 0)
        plain = build(tmp_path / "in", tmp_path / "plain", skip_bad=True)
    monkeypatch.setattr(inputs, "_MANY_SOURCES", 100)
    monkeypatch.setattr(grid, "SAMPLED_FILES", 60)
    quick = build(tmp_path / "in", tmp_path / "quick", skip_bad=True)
    assert_same_stars(quick, plain)
    assert len(quick.manifest.inputs.skipped) == 1
    assert quick.manifest.inputs.skipped == plain.manifest.inputs.skipped
