"""The options of interference cleaning, through `dedisperse`."""

import numpy as np
import pytest

SHAPE = ("--nchans", 32, "--foff", -8, "--nsamples", 40000, "--tsamp", 5e-4)


def series(unsweep, name, *flags):
    result = unsweep("dedisperse", "sky.fil", "--dm", 0, *flags, "-o", name)
    values = np.fromfile(unsweep.folder / f"{name}_DM0.00.dat", "<f4").astype(float)
    return (values - values.mean()) / values.std(), result.stdout


def power_at(values, hz):
    return abs(values @ np.exp(2j * np.pi * hz * 5e-4 * np.arange(len(values)))) ** 2 / len(values)


def test_interference_is_removed_only_when_asked(unsweep, device):
    unsweep("simulate", *SHAPE, "--mains", "60,0.05", "--spikes", 5, "--dead-channels", 1, "-o", "sky.fil")
    dirty, said = series(unsweep, "dirty", "--device", device)
    assert power_at(dirty, 60) > 300
    assert dirty.max() > 10
    assert "Masked" not in said
    clean, said = series(unsweep, "clean", "--clean", "--device", device)
    assert power_at(clean, 60) < 5
    assert clean.max() < 5.5
    assert "1 whole channel (" in said
    assert "1 periodic line (60.00 Hz)" in said


@pytest.mark.parametrize("bits", [1, 2, 32])
def test_noise_is_left_alone(unsweep, bits):
    unsweep("simulate", *SHAPE, "--bits", bits, "-o", "sky.fil")
    clean, said = series(unsweep, "clean", "--clean")
    assert "Masked 0.00%" in said
    assert np.mean(clean * series(unsweep, "dirty")[0]) > 0.999


def test_masks_and_zap_lists_add_up(unsweep):
    unsweep("simulate", *SHAPE, "--mains", "1.7,0.03", "-o", "sky.fil")
    (unsweep.folder / "mask.txt").write_bytes(b"\xef\xbb\xbf# bad\r\n20-22\r\n3\r\n")
    (unsweep.folder / "birds.txt").write_text("1.7 0.1\n")
    kept, said = series(unsweep, "masked", "--mask", "0:3,9", "--mask-file", "mask.txt")
    assert "8 whole channels (0:3,9,20:22)" in said
    assert power_at(kept, 1.7) > 100
    assert power_at(series(unsweep, "zapped", "--zap", "birds.txt")[0], 1.7) < 5


@pytest.mark.parametrize(
    ("flags", "naming"),
    [
        (("--mask", "30:32"), "32"),
        (("--mask", "0:31"), "covers all 32 channels"),
        (("--mask-file", "absent.txt"), "absent.txt"),
        (("--zap", "absent.txt"), "absent.txt"),
        (("--mask", "1", "--no-clean"), "contradicts"),
    ],
)
def test_bad_options_are_refused(unsweep, flags, naming):
    unsweep("simulate", "--nchans", 32, "--nsamples", 1000, "-o", "sky.fil")
    unsweep.refuses("dedisperse", "sky.fil", "--dm", 0, *flags, "-o", "out", naming=naming)
    assert not list(unsweep.folder.glob("out*"))
