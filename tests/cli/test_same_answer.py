"""One observation gives one result, however it was saved, split, cut or delivered."""

import numpy as np
import pytest
from handmade import MJD, TSAMP, info, noise, write_lofar, write_psrfits, write_sigproc

DM, PULSE = 300, 2500
FREQS = 1400.0 - np.arange(32)
DELAYS = np.rint(DM / 2.41e-4 * (FREQS**-2 - FREQS[0] ** -2) / TSAMP).astype(int)
X = noise(4096, 32) // 2
X[PULSE + DELAYS, np.arange(32)] += 100


@pytest.fixture
def series(unsweep, tmp_path, device):
    def run(*args, **options):
        unsweep("dedisperse", *args, "--dm", DM, "--device", device, "--force", "-o", "x", **options)
        return np.fromfile(tmp_path / f"x_DM{DM}.00.dat", "f4")

    return run


def agree(got, want):
    assert len(got) == len(want)
    difference = (got - want)[128:-128]
    assert difference.std() < 2e-3 * want.std()


def test_the_form_of_a_filterbank_changes_nothing(series, tmp_path):
    plain = write_sigproc(tmp_path / "a", X)
    want = series(plain)
    assert want.argmax() == PULSE
    agree(series("-", input=plain.read_bytes()), want)
    agree(series(write_sigproc(tmp_path / "b", X[:, ::-1].copy(), fch1=FREQS[-1], foff=1.0)), want)
    agree(series(write_sigproc(tmp_path / "b", X.astype(">f4"), order=">")), want)
    later = write_sigproc(tmp_path / "c", X[1001:], tstart=MJD + 1001 * TSAMP / 86400)
    agree(series(later, write_sigproc(tmp_path / "b", X[:1001])), want)
    products = np.stack([X // 3, X - X // 3, X, X], axis=1).reshape(8, 512, 4, 32)
    agree(series(write_psrfits(tmp_path / "b", products, NPOL=4, POL_TYPE="AABBCRCI")), want)


def test_a_pulse_keeps_its_time_after_a_start_a_gap_or_bad_samples(unsweep, series, tmp_path):
    assert series(write_sigproc(tmp_path / "a", X), "--start", 1.234, "--duration", 2).argmax() == PULSE - 1234
    assert info(unsweep, f"x_DM{DM}.00.dat")["tstart_mjd"] == pytest.approx(MJD + 1.234 / 86400, abs=2e-11, rel=0)
    later = write_sigproc(tmp_path / "b", X[2000:], tstart=MJD + 2000 * TSAMP / 86400)
    assert series(write_sigproc(tmp_path / "a", X[:1000]), later).argmax() == PULSE
    spoiled = X.astype("f4")
    spoiled[100, 3], spoiled[PULSE - 9] = np.nan, np.inf
    got = series(write_sigproc(tmp_path / "a", spoiled))
    assert np.isfinite(got).all()
    assert got.argmax() == PULSE


def test_a_frequency_table_sets_the_delays(series, tmp_path):
    kept = np.r_[0:8, 24:32]
    table = [("FREQUENCY_START", b""), *(("fchannel", float(freq)) for freq in FREQS[kept]), ("FREQUENCY_END", b"")]
    got = series(write_sigproc(tmp_path / "a", X[:, kept].copy(), table))
    assert got[PULSE] - np.median(got) > 0.7 * 100 * len(kept)


def test_lofar_parts_and_gaps_keep_each_subband_at_its_frequency(unsweep, tmp_path, device):
    def detect(*inputs):
        flags = ["-d", "5,1,1", "-c", 4, "--bits", 32, "-N", 4096, "--device", device, "--force"]
        unsweep("coherent", *inputs, *flags, "-o", "x")
        path = max(tmp_path.glob("x_*.fil"), key=lambda path: path.stat().st_mtime_ns)
        freqs = [
            float(line.split()[1]) for line in unsweep("info", path, "--stats").stdout.split("mean\n")[1].splitlines()
        ]
        samples = np.frombuffer(path.read_bytes().partition(b"HEADER_END")[2], "f4").reshape(-1, len(freqs))
        return path.name, dict(zip(freqs, samples.T, strict=True))

    planes = (noise(4 * 8192, 4).astype(int) - 128).astype("i1").reshape(4, 8192, 4)
    low = write_lofar(tmp_path, planes[..., :2], freqs=[130, 130.2])
    high = write_lofar(tmp_path, planes[..., 2:], part=1, freqs=[131, 131.2])
    _, joined = detect(low, high)
    for inputs, part in [([low], "P000"), ([low, "-P", 1], "P001")]:
        name, alone = detect(*inputs)
        assert part in name
        for freq, want in alone.items():
            assert np.corrcoef(joined[freq], want)[0, 1] > 0.999
