"""unsweep bench and its driver of peers. Nothing here asserts a speed."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

PEERS = Path(__file__).parents[2] / "benchmarks" / "peers.py"


@pytest.fixture
def scratch(tmp_path):
    folder = tmp_path / "with a space"
    folder.mkdir()
    return folder


def test_figures_are_checked_and_consistent(unsweep, scratch, device):
    cases = ["C-b16-written", "coherent-1-dm", "P-1-thread"]
    report = json.loads(unsweep("bench", *cases, "--quick", "--json", "--device", device, "--folder", scratch).stdout)
    assert report["format_version"] == 1 and report["failed"] == []
    written, search, tuned, shared = report["cases"]
    assert (tuned["path"], shared["path"]) == ("tuned", "shared")
    assert 0 < written["error"] < 1e-3
    assert written["process_s"] > 0 and written["host_bytes"] > 1e6
    assert (written["gpu_bytes"] is None) == (device == "cpu")
    assert tuned["process_s"] is None
    assert search["found_period_s"] == pytest.approx(0.0123, rel=1e-3) and search["gpu_bytes"] is None
    for row in report["cases"]:
        assert row["kernel_s"] == pytest.approx(sum(stage["seconds"] for stage in row["stages"]))
        stage = max(row["stages"], key=lambda stage: stage["bytes"])
        assert stage["bandwidth_share"] == pytest.approx(stage["bytes"] / stage["seconds"] / row["ceiling_bytes_per_s"])
        assert 1e6 < row["ceiling_flops_per_s"] < 1e15
    assert not list(scratch.iterdir())


def test_the_recorded_commands_run_again(unsweep, scratch):
    (row,) = json.loads(unsweep("bench", "C-b4", "--quick", "--json", "--keep", "--folder", scratch).stdout)["cases"]
    unsweep(*row["command"][1:])
    unsweep(*row["simulate"][1:], "--force")


def test_a_missed_pulsar_fails_the_bench_but_not_the_other_cases(unsweep, scratch):
    cases = ["P-1-thread", "coherent-1-dm"]
    result = unsweep.refuses("bench", *cases, "--quick", "--snr", 0.1, "--folder", scratch, naming="wrong answer")
    assert "P-1-thread" not in result.stdout
    assert "coherent-1-dm" in result.stdout and "% bandwidth" in result.stdout
    assert not list(scratch.iterdir())


def test_a_beam_counts_only_if_its_sources_are_found(unsweep, scratch):
    bench = ("bench", "bursts", "--quick", "--device", "cpu", "--folder", scratch)
    (row,) = json.loads(unsweep(*bench, "--snr", 400, "--json").stdout)["cases"]
    assert (row["workload"], row["found_sources"]) == ("beams", 3) and row["dms"] > 50
    assert sum(word.startswith("--tone") for word in row["simulate"]) == 13
    unsweep.refuses(*bench, "--snr", 5, naming="wrong answer: the burst")


@pytest.mark.parametrize("case", ["htru-steady", "cluster"])
def test_a_shortened_beam_keeps_its_sources(unsweep, scratch, case):
    result = unsweep("bench", case, "--quick", "--device", "cpu", "--folder", scratch, "--json")
    (row,) = json.loads(result.stdout)["cases"]
    assert row["found_sources"] == 8


def test_bad_requests_are_refused(unsweep):
    unsweep.refuses("bench", "Q", naming="'Q'")
    unsweep.refuses("bench", "--scale", 0, naming="--scale")
    unsweep.refuses("bench", "--folder", "missing", naming="missing")


def test_an_interrupted_bench_leaves_nothing(unsweep, scratch):
    with subprocess.Popen([unsweep.program, "bench", "--quick", "--folder", scratch], env=unsweep.env) as bench:
        while bench.poll() is None and not list(scratch.glob("*/*")):
            time.sleep(0.01)
        bench.send_signal(signal.SIGTERM)
    assert bench.returncode == 1
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("status", [0, 3])
def test_a_peer_has_a_ratio_only_if_it_succeeds(unsweep, scratch, tmp_path, status):
    peer = tmp_path / "peer"
    peer.write_text(f'#!/bin/sh\ntest -f "$7" && echo Processed && echo Kernel time: 2.5\nexit {status}\n')
    peer.chmod(0o755)
    command = [sys.executable, "-B", PEERS, unsweep.program, "--cdmt", peer, "C-b4", "--quick", "--json"]
    result = subprocess.run([*command, "--folder", scratch], env=unsweep.env, capture_output=True, check=False)
    (row,) = json.loads(result.stdout)["cases"]
    (timed,) = row["peers"]
    assert (result.returncode != 0) == (status != 0) == ("failure" in timed)
    assert timed.get("kernel_ratio") == (None if status else pytest.approx(2.5 / row["kernel_s"]))
    assert not list(scratch.iterdir())
