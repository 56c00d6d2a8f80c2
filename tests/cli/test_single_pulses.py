"""Single pulses through the whole search."""

import csv

import numpy as np
import pytest
from handmade import write_sigproc


def significant_pulses(unsweep, device, name, dms):
    unsweep("search", name, "--dm", dms, "--only", "pulses", "--device", device, "-o", "out")
    with (unsweep.folder / "out" / "pulses.csv").open() as file:
        rows = [{key: float(value) for key, value in row.items() if key != "flag"} for row in csv.DictReader(file)]
    return [row for row in rows if row["false_alarms"] < 1e-3]


@pytest.mark.parametrize("band", [("--fch1", 1500, "--foff", -4), ("--fch1", 1248, "--foff", 4)])
def test_a_pulse_sharper_than_the_plan_expects_is_measured_at_full_resolution(unsweep, device, band):
    """As in a file that was dedispersed coherently and does not say so: the plan expects 7 ms of smearing."""
    unsweep("simulate", "--nchans", 64, *band, "--nsamples", 32768, "--burst", "2,503.3,0.0004,30", "--no-smear",
            "-o", "a.fil")  # fmt: skip
    (pulse,) = significant_pulses(unsweep, device, "a.fil", "450:550")
    assert pulse["dm"] == pytest.approx(503.3, abs=0.4)
    assert pulse["time_s"] == pytest.approx(2, abs=3e-4)
    assert pulse["width_s"] < 8e-4
    assert pulse["snr"] == pytest.approx(27.5, abs=3.5)


def test_a_pulse_of_half_a_second_is_one_row(unsweep, device):
    unsweep("simulate", "--nchans", 16, "--fch1", 400, "--foff", -4, "--tsamp", 0.004, "--nsamples", 32768,
            "--burst", "60,400,0.45,40", "-o", "a.fil")  # fmt: skip
    (pulse,) = significant_pulses(unsweep, device, "a.fil", "0:800:20")
    assert pulse["dm"] == pytest.approx(400, abs=20)
    assert pulse["time_s"] == pytest.approx(60, abs=0.1)
    assert pulse["snr"] == pytest.approx(37, abs=5)


@pytest.mark.parametrize(("share", "height", "dms"), [(1, 250, "90:110"), (0.1, 120, "0:110")])
def test_a_very_bright_sharp_pulse_is_one_row(unsweep, share, height, dms):
    """Whether it fills the band, and rings, or a part of it, and is seen channel by channel at other DMs."""
    channels, tsamp = np.arange(64), 256e-6
    arrivals = 1000.3 + 100 / 2.41e-4 * ((800 - 3.0 * channels) ** -2 - 800.0**-2) / tsamp
    pulse = np.exp(
        -0.5 * ((np.arange(8192)[:, None] - arrivals) / 0.45) ** 2 - 0.5 * ((channels / 64 - 0.4) / share) ** 2
    )
    samples = np.random.default_rng(2).standard_normal(pulse.shape) + height * pulse
    write_sigproc(unsweep.folder / "a.fil", samples.astype("f4"), tsamp=tsamp, fch1=800.0, foff=-3.0)
    (row,) = significant_pulses(unsweep, "cpu", "a.fil", dms + ":0.1")
    assert row["dm"] == pytest.approx(100, abs=0.2)


def test_a_pulse_is_set_aside_as_undispersed_only_where_its_dm_can_tell(unsweep):
    """The sweep at DM 100 is 0.1 s, which tells for a narrow or a bright pulse, and not for a wide, faint one."""
    bursts = ["10,0,0.002,20", "25,0,0.2,150", "40,70,0.3,15", "55,70,0.002,20"]
    unsweep("simulate", "--nchans", 16, "--fch1", 1500, "--bandwidth", 300, "--tsamp", 0.001, "--nsamples", 65536,
            *(word for burst in bursts for word in ("--burst", burst)), "-o", "a.fil")  # fmt: skip
    unsweep("search", "a.fil", "--dm", "0:100", "--only", "pulses", "--no-clean", "--device", "cpu", "-o", "out")
    with (unsweep.folder / "out" / "pulses.csv").open() as file:
        flags = {round(float(r["time_s"])): r["flag"] for r in csv.DictReader(file) if float(r["false_alarms"]) < 1e-3}
    assert flags == {10: "zero-dm", 25: "zero-dm", 40: "", 55: ""}
