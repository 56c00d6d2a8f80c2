"""The memory report, the ceiling, the tuner and --no-cufft, through the command."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MIB = 1 << 20
CDMT = ["--nsub", 20, "--ndm", 80, "--nforward", 100]

# Takes all but the given number of bytes of GPU 0 through the driver, says so, and waits.
HOG = """
import ctypes, sys
cuda, context, free, total = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(free.value - int(sys.argv[1]))) == 0
print("held", flush=True)
sys.stdin.read()
"""


def report(unsweep, *args):
    return json.loads(unsweep("memory", *args, "--json").stdout)


def by_path(unsweep, *args):
    return {row["path"]: row for row in report(unsweep, *args)["rows"]}


def mebibytes(pattern, text):
    value, unit = re.search(pattern + r" ([\d.]+) (\w+)", text).groups()
    return float(value) * {"KiB": 2**-10, "MiB": 1, "GiB": 2**10}[unit]


@pytest.fixture
def filterbank(unsweep):
    return unsweep("simulate", "--nchans", 32, "--nsamples", 20000, "-o", "a.fil").stdout.split()[-1]


@pytest.fixture
def voltages(unsweep):
    return unsweep("simulate", "--voltages", "--nchans", 2, "--nsamples", 70000, "-o", "L1").stdout.split()[-1]


def test_sharing_saves_only_where_both_plans_need_a_work_area(unsweep):
    rows = report(unsweep, *CDMT, "-N", 65536, "-c", "8,1", "-n", 8192)["rows"]
    saved = {row["nchan"]: row["saved_bytes"] for row in rows if row["path"] == "shared"}
    assert saved == {8: 0, 1: 1000 * MIB}
    for row in rows:
        if row["path"] != "tuned":
            assert row["total_bytes"] == row["work_area_bytes"] + sum(row["buffers"].values())


def test_the_tuned_path_takes_least(unsweep):
    for command in (["--nsub", "4,20,200"], ["--for", "dedisperse", "--nsub", "64,1024"]):
        rows = report(unsweep, *command, "--ndm", "1,10,80", "--device", "cpu")["rows"]
        assert all(row["saved_bytes"] > 0 for row in rows if row["path"] == "tuned")


def test_without_a_gpu_it_says_that_it_estimates(unsweep):
    assert "estimated" in unsweep("memory", "--device", "cpu").stdout
    assert {row["source"] for row in report(unsweep, "--device", "cpu")["rows"]} == {"estimated"}
    unsweep.refuses("memory", "--device", "cpu", "--measure", naming="needs a GPU")


def test_the_benchmark_and_the_whole_band_fit(unsweep):
    for nsub, limit in [(20, 512 * MIB), (488, 2048 * MIB)]:
        tuned = by_path(unsweep, "--nsub", nsub, "--ndm", 80, "--memory-limit", limit)["tuned"]
        assert tuned["fits"] and tuned["total_bytes"] <= limit


def test_capacities_are_the_most_that_fit(unsweep):
    usual = ["--device", "cpu", "-N", 65536, "-n", 2048, "--memory-limit", "2G", "--dm", "0:50:5"]
    first = {"--nsub": 8, "--ndm": 11, "--nforward": 10}
    capacities = report(unsweep, *usual, *sum(first.items(), ()))["capacity"]
    assert capacities[2]["max_ndm"] > 100 * capacities[0]["max_ndm"]
    for most in capacities:
        for flag in ["--nsub", "--nforward"] + ["--ndm"] * (most["path"] != "tuned"):
            value = most["max_" + flag[2:]]
            settings = sum((first | {flag: f"{value},{value + 1}"}).items(), ())
            rows = report(unsweep, *usual, *settings, "--path", most["path"])["rows"]
            assert [row["fits"] for row in rows] == [True, False], (most["path"], flag)


def test_a_setting_that_cannot_work_is_a_row_that_says_so(unsweep):
    rows = report(unsweep, "--ndm", "10,2000", "-n", 2048)["rows"]
    assert [row["fits"] for row in rows] == [True] * 3 + [False] * 3
    assert "overlap" in rows[-1]["note"] and rows[-1]["total_bytes"] is None
    unsweep.refuses("memory", "--ndm", 2000, "-n", 2048, naming="overlap")
    unsweep.refuses("memory", "--nsub", "4,,8", naming="--nsub")


def test_every_form_has_the_same_figures(unsweep, filterbank, tmp_path):
    settings = [filterbank, "--dm", "0:20:1", "--nforward", "1,2"]
    rows = report(unsweep, *settings)["rows"]
    table = list(csv.DictReader(io.StringIO(unsweep("memory", *settings, "--csv").stdout)))
    assert [int(row["total_bytes"]) for row in table] == [row["total_bytes"] for row in rows]
    text = unsweep("memory", *settings, "--html", "m.html").stdout
    page = (tmp_path / "m.html").read_text()
    assert page.count("<svg") == 2 and "channel spectra" in page and "channel spectra" in text
    for row in rows:
        shown = f"{row['total_bytes'] / MIB:.1f}"
        assert f" {shown} " in text and f">{shown}<" in page
    unsweep.refuses("memory", *settings, "--html", "m.html", naming="exists")


def test_it_describes_a_search(unsweep, filterbank, voltages):
    for source in (filterbank, voltages):
        tuned = by_path(unsweep, source, "--for", "search", "--dm", "0:2", "--accel", 10)["tuned"]
        assert tuned["passes"] >= 1 and tuned["ndm"] > 1 and tuned["total_bytes"] > 0


@pytest.mark.parametrize(("subbands", "limit"), [(200, "8G"), (120, "6G"), (60, "4G")])
def test_a_search_that_is_just_short_of_memory_keeps_its_passes(unsweep, subbands, limit):
    search = ["--for", "search", "--nsub", subbands, "--fch1", 115, "--duration", 120, "--dm", "0:40:0.002"]
    search += ["--coherent-step", 1, "-c", 8, "-b", 2, "--host-limit", "1G"]
    roomy = by_path(unsweep, *search, "--memory-limit", limit)["tuned"]
    short = by_path(unsweep, *search, "--memory-limit", f"{roomy['total_bytes'] // MIB - 2}M")["tuned"]
    assert short["total_bytes"] < roomy["total_bytes"] and short["passes"] == roomy["passes"]


@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_measured_peaks_match_the_plan(unsweep, voltages, device):
    rows = report(unsweep, voltages, "-d", "1,1,2", "-f", "1,1000", "--memory-limit", "64M", "--measure")["rows"]
    for row in rows[:3]:
        assert row["source"] == "measured" and row["times_real_time"] > 0
        assert abs(row["measured_bytes"] - row["total_bytes"]) <= 16 * MIB
    assert all(not row["fits"] and "not fit" in row["note"] for row in rows[3:])


def test_tuning_and_our_own_transforms_keep_the_answer(unsweep, filterbank, voltages, device, tmp_path):
    jobs = [
        (["dedisperse", filterbank, "--dm", "0:8:2", "--format", "sigproc"], "_DM8.00.tim", 1e-3),
        (["coherent", voltages, "-d", "5,1,2", "--bits", 32], "_cDM006.00_P000.fil", 5e-3),
    ]
    always = unsweep.env | {"UNSWEEP_ALWAYS_TUNE": "1"}
    for job, suffix, accuracy in jobs:

        def run(name, *flags, job=job, suffix=suffix):
            result = unsweep(*job, "--device", device, "-o", name, *flags, env=always)
            return result.stderr, np.frombuffer((tmp_path / (name + suffix)).read_bytes()[-60000:], "<f4")

        said, want = run("plain", "--no-tune")
        assert "tuned" not in said
        for name, flags, tunes in [
            ("first", [], True),
            ("again", [], False),
            ("own", ["--no-cufft", "--no-tune"], False),
        ]:
            said, got = run(name, *flags)
            assert ("tuned the plan" in said) == tunes
            assert np.linalg.norm(got - want) < accuracy * np.linalg.norm(want)


def test_the_summary_agrees_with_the_report(unsweep, voltages, device):
    settings = [voltages, "-d", "1,1,3", "-N", 131072, "-c", 2, "-f", 4]
    summary = unsweep("coherent", *settings, "--device", device, "--path", "shared", "-o", "/dev/null").stdout
    assert re.search("times real time.*in total.*per DM.*per subband", summary, re.DOTALL)
    if device == "gpu":
        rows = by_path(unsweep, *settings)
        assert mebibytes("GPU memory:", summary) == pytest.approx(rows["shared"]["total_bytes"] / MIB, abs=0.06)
        assert mebibytes(r"\):", summary) == rows["shared"]["saved_bytes"] / MIB == 8


def test_only_a_terminal_is_shown_progress(unsweep, filterbank):
    job = ["dedisperse", filterbank, "--dm", 10, "-N", 512, "-f", 1, "--device", "cpu", "-o", "/dev/null"]
    assert unsweep(*job).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run([unsweep.program, *map(str, job)], cwd=unsweep.folder, stderr=theirs, check=True)
    os.close(theirs)
    assert re.search(rb"\d+% +\d+:\d\d left", os.read(ours, 4096))
    os.close(ours)


@pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="there is no real GPU")
def test_it_runs_beside_a_process_that_holds_most_of_the_card(unsweep, tmp_path):
    source = unsweep("simulate", "--nchans", 1024, "--nsamples", 100000, "-o", "a.fil").stdout.split()[-1]
    job = ["dedisperse", source, "--dm", "0:102.3:0.1", "--device", "gpu"]
    alone = unsweep(*job, "-o", "/dev/null").stdout
    unsweep("dedisperse", source, "--dm", 60, "--device", "cpu", "-o", "want")
    spare = mebibytes("beside", alone) + mebibytes("GPU memory:", alone) / 2
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOG, str(int(spare * MIB))], **pipes) as hog:
        assert hog.stdout.readline() == "held\n"
        crowded = unsweep(*job, "-o", "got").stdout
    assert mebibytes("GPU memory:", crowded) < mebibytes("GPU memory:", alone) / 2
    got, want = (np.fromfile(tmp_path / f"{name}_DM60.00.dat", "<f4") for name in ("got", "want"))
    assert np.linalg.norm(got - want) < 1e-3 * np.linalg.norm(want)


@pytest.mark.parametrize(("name", "column"), [("dms", "ndm"), ("nforward", "nforward"), ("both", "ndm")])
def test_the_ready_made_sweeps(unsweep, tmp_path, name, column):
    script = Path(__file__).parents[2] / "pipelines" / "sweeps" / f"{name}.sh"
    env = unsweep.env | {"UNSWEEP": unsweep.program, "CUDA_VISIBLE_DEVICES": ""}
    for _ in range(2):  # the second replaces the page
        printed = subprocess.check_output([script, "--json"], cwd=tmp_path, env=env)
    rows = json.loads(printed)["rows"]
    assert len({row[column] for row in rows}) >= 5 and all(row["fits"] for row in rows)
    assert "<svg" in (tmp_path / f"memory-{name}.html").read_text()
