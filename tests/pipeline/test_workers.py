"""Builds on a real Dask scheduler with worker processes on loopback."""

import socket

import psutil
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

from oddstar.errors import InputError
from oddstar.metric.instructions import LANES
from oddstar.pipeline import run as building
from oddstar.pipeline import workers
from oddstar.pipeline.ingest import spectra_stage
from tests.pipeline.builds import assert_same_stars, build, save_split, survey

ON_LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(2, 1, processes=True, **ON_LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(workers, "_CHECK_SECONDS", 2)


class Assassin(SchedulerPlugin):
    """Kills the worker that has just finished a certain task of the build."""

    def __init__(self, pids, victim_after):
        self.pids, self.victim_after, self.finished, self.killed = pids, victim_after, 0, None

    def transition(self, key, start, finish, *args, worker=None, **details):
        if (start, finish) == ("processing", "memory"):
            self.finished += 1
            if self.finished == self.victim_after:
                self.killed = psutil.Process(self.pids[worker])
                self.killed.kill()


def test_a_cluster_builds_the_local_atlas_also_when_a_worker_is_killed(client, tmp_path, monkeypatch):
    monkeypatch.setattr(spectra_stage, "_MIN_GROUP_BYTES", 1e6)
    monkeypatch.setattr(building, "PART_STARS", 50)
    monkeypatch.chdir(tmp_path)
    save_split(tmp_path / "in", survey(240), 6)
    local = build("in", "local", trees=40)
    nannies = client.cluster.workers.values()
    assassin = Assassin({worker.worker_address: worker.pid for worker in nannies}, victim_after=20)
    client.cluster.scheduler.add_plugin(assassin)
    remote = build("in", "remote", trees=40, scheduler=client.scheduler.address)
    assert assassin.killed and not assassin.killed.is_running()
    # Five stages have a task per part, training has one per group of trees, and each has one to start.
    assert assassin.finished >= 5 * len(local.parts) + 40 / LANES + 6
    assert_same_stars(remote, local)
    assert remote.manifest.stages == local.manifest.stages


def test_a_bad_file_on_a_worker_is_named_here(client, tmp_path):
    (save_split(tmp_path / "in", survey(60), 2) / "cut.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=r"cut\.npz.*`skip_bad=True`"):
        build(tmp_path / "in", tmp_path / "atlas", scheduler=client.scheduler.address)


def test_a_cluster_whose_workers_have_all_gone_stops_the_build(monkeypatch):
    monkeypatch.setattr(workers, "_CHECK_SECONDS", 0.01)
    with (
        LocalCluster(1, 1, processes=False, protocol="tcp", **ON_LOOPBACK) as cluster,
        workers.connect(cluster.scheduler_address) as connected,
    ):
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        with pytest.raises(InputError, match="workers have all gone"):
            list(connected.map_tasks(abs, [1]))


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Cannot reach a Dask scheduler at tcp://127\.0\.0\.1"):
            build(survey(60), tmp_path / "atlas", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert not (tmp_path / "atlas").exists()
