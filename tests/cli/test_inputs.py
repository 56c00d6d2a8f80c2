"""What holds for every format: names, several files, the part to use, and flags that supply metadata."""

import gzip

import numpy as np
import pytest
from handmade import MJD, TSAMP, holds, info, noise, sigproc_header, write_psrfits, write_sigproc

X = noise(300)


def piece(path, first, end, **keys):
    return write_sigproc(path, X[first:end], **{"tstart": MJD + first * TSAMP / 86400} | keys)


def test_a_name_is_only_a_name(unsweep, tmp_path):
    folder = tmp_path / ("psr_B0329 %s.%n " + "d" * 200) / ("e" * 100)
    folder.mkdir(parents=True)
    for name in ("Obs.1.FITS", "a.dat", "none"):
        holds(unsweep, write_sigproc(folder / name, X), X)


def test_text_from_a_header_stays_text(unsweep, tmp_path):
    path = write_sigproc(tmp_path / "a.fil", X, source_name='  "\x1b[2J\xff%s ')
    assert info(unsweep, path)["source"] == '"?[2J?%s'


def test_what_is_not_an_observation_is_refused_by_name(unsweep, tmp_path):
    unsweep.refuses("info", naming="no input")
    unsweep.refuses("info", "absent.fil", naming="absent.fil: No such file")
    unsweep.refuses("info", tmp_path, naming="folder")
    packed = gzip.compress(write_sigproc(tmp_path / "a", X).read_bytes())
    for content, naming in [(b"", "empty"), (b"some words\n", "not recognised"), (packed, "gzip")]:
        (tmp_path / "a").write_bytes(content)
        unsweep.refuses("info", "a", naming=naming)


def test_files_are_ordered_and_their_gaps_filled(unsweep, tmp_path):
    paths = [piece(tmp_path / "c", 200, 300), piece(tmp_path / "a", 0, 100), piece(tmp_path / "b", 90, 150)]
    want = X.astype(float)
    want[150:200] = np.nan
    got = holds(unsweep, paths, want)
    assert got["tstart_mjd"] == MJD
    assert "gap of 50 samples" in got["stderr"]
    assert "first 10 samples overlap" in got["stderr"]


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (dict(nchans=4), "number of channels"),
        (dict(tsamp=2e-3), "sample time"),
        (dict(fch1=1401.0), "frequencies"),
        (dict(nbits=4), "type of sample"),
        (dict(nifs=2), "polarisations"),
        (dict(refdm=3.0), "DM"),
        (dict(tstart=MJD), "different beams"),
        (dict(tstart=MJD + 1), "gap"),
        (dict(tstart=None), "no start time"),
    ],
)
def test_files_that_are_not_one_observation_are_refused(unsweep, tmp_path, keys, naming):
    unsweep.refuses("info", piece(tmp_path / "a", 0, 100), piece(tmp_path / "b", 100, 300, **keys), naming=naming)


def test_a_repeated_file_or_another_format_is_refused(unsweep, tmp_path):
    path = piece(tmp_path / "a", 0, 300)
    unsweep.refuses("info", path, path, naming="same time")
    unsweep.refuses("info", path, piece(tmp_path / "b", 50, 60), naming="same time")
    unsweep.refuses("info", path, write_psrfits(tmp_path / "c", X[None]), naming="this is psrfits")


def test_start_and_duration_move_the_epoch_by_whole_samples(unsweep, tmp_path):
    path = piece(tmp_path / "a", 0, 300)
    got = info(unsweep, path, "--start", 0.1004, "--duration", 0.05)
    assert got["nsamples"] == 50
    assert got["tstart_mjd"] == pytest.approx(MJD + 0.1 / 86400, abs=2e-11, rel=0)
    np.testing.assert_allclose(got["bandpass"], X[100:150].mean(axis=0))
    assert info(unsweep, path, "--duration", 1e300)["nsamples"] == 300
    for flag, value in [("--start", 0.3), ("--start", 1e300), ("--start", -1), ("--duration", 1e-5), ("--duration", 0)]:
        assert unsweep.refuses("info", path, flag, value, naming=flag).returncode == 2


def test_flags_override_the_header(unsweep, tmp_path):
    path = piece(tmp_path / "a", 0, 300, tsamp=0.0, fch1=-1.0)
    flags = (
        "--source B1 --telescope pks --ra 06:00:00 --dec -0:30:00 --tstart 5e4 --tsamp 2 --fch1 50 --foff 3 --refdm 7"
    )
    want = dict(source="B1", telescope="Parkes", ra_deg=90, dec_deg=-0.5, tstart_mjd=5e4, tsamp_s=2, fch1_mhz=50)
    assert (want | dict(foff_mhz=3, refdm=7)).items() <= info(unsweep, path, *flags.split()).items()
    for flag, value in [
        ("--ra", "25:00:00"),
        ("--ra", 5),
        ("--dec", 91),
        ("--sideband", "middle"),
        ("--sideband", "lower"),
    ]:
        assert unsweep.refuses("info", path, flag, value, naming=flag).returncode == 2


def test_a_header_file_supplies_what_is_lacking(unsweep, tmp_path):
    path = piece(tmp_path / "a", 0, 300, tstart=None, fch1=None, foff=None, source_name=None)
    keys = dict(source_name="given", tstart=5e4, tsamp=9.0, fch1=150.0, foff=0.5, nchans=8)
    (tmp_path / "h").write_bytes(sigproc_header(keys.items()))
    want = dict(source="given", tstart_mjd=5e4, tsamp_s=TSAMP, fch1_mhz=150, foff_mhz=0.25)
    assert want.items() <= info(unsweep, path, "--header-file", "h", "--foff", 0.25).items()
    assert "no start time" in info(unsweep, path, "--fch1", 100, "--foff", 1)["stderr"]
    (tmp_path / "h").write_bytes(sigproc_header((keys | dict(nchans=9)).items()))
    unsweep.refuses("info", path, "--header-file", "h", naming="9 channels")
    (tmp_path / "h").write_text("fch1 150")
    unsweep.refuses("info", path, "--header-file", "h", naming="not a SIGPROC header")
