"""What the tests of search, fold and merge share."""

import csv
import json

import pytest

# 4.2 s of 32 channels, over which a unit of DM sweeps 1.6 samples.
SMALL = ("--nchans", 32, "--nsamples", 16384, "--tsamp", 256e-6, "--fch1", 1500, "--foff", -4.5, "--quiet")
DURATION = 16384 * 256e-6
PERIOD, PULSAR_DM, BURST_TIME, BURST_DM = 0.0231, 40, 1.7, 75
SIGNALS = ("--pulsar", f"{PERIOD},{PULSAR_DM},0.06,30", "--burst", f"{BURST_TIME},{BURST_DM},0.001,25")


def number(text):
    try:
        return float(text)
    except ValueError:
        return text


def table(folder, name):
    with open(folder / f"{name}.csv", newline="") as file:
        return [{key: number(text) for key, text in row.items()} for row in csv.DictReader(file)]


def significant(folder, name):
    return [row for row in table(folder, name) if not row["flag"] and row["false_alarms"] < 1e-3]


def run_json(folder):
    return json.loads((folder / "run.json").read_text())


def assert_finds_the_signals(folder, start=0):
    (pulsar,), (burst,) = significant(folder, "candidates"), significant(folder, "pulses")
    assert 1 / pulsar["period_s"] == pytest.approx(1 / PERIOD, abs=0.1 / DURATION)
    assert pulsar["dm"] == pytest.approx(PULSAR_DM, abs=2)
    assert pulsar["fold_snr"] > 20
    assert burst["time_s"] == pytest.approx(BURST_TIME - start, abs=5e-4)
    assert burst["dm"] == pytest.approx(BURST_DM, abs=2)
    assert burst["snr"] > 19


def assert_same_rows(one, other):
    """Batches of DMs agree to 1e-3, and a shard may begin a fold from a slightly different DM."""
    close = {"dm": 5e-3, "period_s": 2e-5, "time_s": 1e-5, "sigma": 5e-3, "snr": 5e-3, "fold_snr": 2e-2}
    for name in ("candidates", "pulses"):
        first, second = significant(one, name), significant(other, name)
        assert len(first) == len(second)
        for got, want in zip(first, second, strict=True):
            for key in close.keys() & want.keys():
                assert got[key] == pytest.approx(want[key], rel=close[key]), (name, key)
    assert significant(one, "candidates")
