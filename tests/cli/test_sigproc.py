"""SIGPROC headers and samples as their many writers leave them."""

import json
import os
import struct
import threading

import numpy as np
import pytest
from handmade import MJD, holds, info, noise, sigproc_header, sigproc_keys, write_sigproc

X = noise(1024)
CHANNELS = [("fchannel", float(freq)) for freq in (1400, 1399, 1398, 1397, 1300, 1299, 1298, 1297)]
TABLE = [("FREQUENCY_START", b""), *CHANNELS, ("FREQUENCY_END", b"")]


@pytest.mark.parametrize(
    "extra",
    [
        [("gain", 2.5), ("mode", 3), ("site", "OVRO"), ("flag", b"\x01"), ("note", "x" * 300), ("marker", b"")],
        [("mode", 6), ("small", 4), ("last", 0.0)],
        [("nsamples", 1024)],
        [("nsamples", 7)],
        [("nsamples", struct.pack("<q", 5000))],
        [("period", 0.5), ("nbins", 64), ("npuls", struct.pack("<q", 9)), ("ibeam", 1), ("nbeams", 13)],
        [("rawdatafile", "/long" * 100), ("signed", b"\0")],
        [("rawdatafile", "")],
        [(f"key{i}", float(i)) for i in range(3000)],
    ],
    ids=lambda extra: "-".join(key for key, _ in extra[:3]),
)
def test_other_keys_change_nothing(unsweep, tmp_path, extra):
    got = holds(unsweep, write_sigproc(tmp_path / "a.fil", X, extra), X)
    assert (got["fch1_mhz"], got["tstart_mjd"], got["stderr"]) == (1400, MJD, "")


def test_keys_come_in_any_order(unsweep, tmp_path):
    pairs = sigproc_keys(X, data_type=0, nifs=None, site=3)
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(pairs))
        (tmp_path / "a").write_bytes(sigproc_header([pairs[i] for i in order]) + X.tobytes())
        assert holds(unsweep, "a", X)["kind"] == "intensity"


@pytest.mark.parametrize("dtype", [">u2", ">f4", "<u2", "<f4"])
def test_either_byte_order(unsweep, tmp_path, dtype):
    samples = (X * 200.0).astype(dtype)
    holds(unsweep, write_sigproc(tmp_path / "a.fil", samples, order=dtype[0]), samples)


def test_bits_fill_a_byte_from_the_low_end(unsweep, tmp_path):
    path = write_sigproc(tmp_path / "a.fil", np.ones((4, 1), "u1"), nchans=8, nbits=1)
    assert info(unsweep, path)["bandpass"] == [1, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("flag", "signed", "remark"),
    [
        (None, False, ""),
        (b"\0", False, ""),
        (b"\xff", True, ""),
        (b"\1", True, "are signed"),
        (b"\1", False, "unsigned"),
    ],
)
def test_both_meanings_of_signed(unsweep, tmp_path, flag, signed, remark):
    samples = (X.astype(int) - 128).astype("i1") if signed else X
    assert remark in holds(unsweep, write_sigproc(tmp_path / "a.fil", samples, signed=flag), samples)["stderr"]


@pytest.mark.parametrize("nifs", [2, 4])
def test_the_first_two_polarisations_are_summed(unsweep, tmp_path, nifs):
    samples = X.reshape(-1, nifs, 8)
    holds(unsweep, write_sigproc(tmp_path / "a.fil", samples, nifs=nifs), samples[:, :2].sum(axis=1))


@pytest.mark.parametrize("keys", [{}, dict(fch1=0.0, foff=0.0), dict(fch1=None, foff=None, nchans=None)])
def test_a_table_gives_the_frequencies(unsweep, tmp_path, keys):
    path = write_sigproc(tmp_path / "a.fil", X, TABLE, **keys)
    assert "8 of 1 MHz, centred from 1400 to 1297 MHz" in unsweep("info", path).stdout
    assert holds(unsweep, path, X)["foff_mhz"] == -1
    assert "from 1410 to 1307 MHz" in unsweep("info", path, "--fch1", 1410).stdout


def test_a_declination_under_one_degree_keeps_its_sign(unsweep, tmp_path):
    path = write_sigproc(tmp_path / "a.fil", X, src_raj=123000.0, src_dej=-3000.0)
    got = info(unsweep, path)
    assert (got["ra_deg"], got["dec_deg"], got["telescope"]) == (187.5, -0.5, "Parkes")
    assert "12:30:00.00 -00:30:00.00" in unsweep("info", path).stdout
    assert info(unsweep, write_sigproc(path, X, src_raj=0.0, src_dej=0.0))["ra_deg"] is None


def test_half_a_spectrum_is_left_out(unsweep, tmp_path):
    path = write_sigproc(tmp_path / "a.fil", X)
    path.write_bytes(path.read_bytes() + b"abc")
    assert "last 3 bytes" in holds(unsweep, path, X)["stderr"]


def test_values_that_are_not_finite_do_not_count(unsweep, tmp_path):
    samples = X.astype("f4")
    samples[5, 1], samples[9, 2] = np.nan, np.inf
    holds(unsweep, write_sigproc(tmp_path / "a.fil", samples), np.where(np.isfinite(samples), samples, np.nan))


def test_a_time_series_has_one_channel_whatever_nchans_says(unsweep, tmp_path):
    samples = X[:, :1].astype("f4")
    got = holds(
        unsweep, write_sigproc(tmp_path / "a.tim", samples, data_type=2, nchans=96, foff=None, refdm=12.5), samples
    )
    assert (got["kind"], got["refdm"]) == ("series", 12.5)


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (dict(nchans=0), "nchans is 0"),
        (dict(nchans=2**20 + 1), "1048576 channels"),
        (dict(nchans=None), "nchans"),
        (dict(nbits=7), "nbits is 7"),
        (dict(nbits=64), "nbits is 64"),
        (dict(nifs=99), "nifs"),
        (dict(tsamp=float("nan")), "--tsamp"),
        (dict(tsamp=0.0), "--tsamp"),
        (dict(fch1=None), "--fch1"),
        (dict(fch1=3.0), "channel 3 has a frequency of 0 MHz"),
        (dict(foff=0.0), "--foff"),
        (dict(data_type=3), "folded"),
        (dict(extra=TABLE, nchans=4), "frequency table"),
        (dict(extra=[TABLE[1], TABLE[8], TABLE[2]], nchans=3), "out of order"),
        (dict(extra=[("odd", b"\xff" * 37)]), "damaged at byte 16"),
    ],
)
def test_bad_headers_are_refused_by_name(unsweep, tmp_path, keys, naming):
    unsweep.refuses("info", write_sigproc(tmp_path / "a.fil", X, **keys), naming=naming)


def test_a_header_that_is_cut_or_endless_is_refused(unsweep, tmp_path):
    header = sigproc_header(sigproc_keys(X))
    for size in (16, 19, 30, 60, len(header) - 1):
        (tmp_path / "a").write_bytes(header[:size])
        unsweep.refuses("info", "a", naming="header is truncated")
    (tmp_path / "a").write_bytes(header)
    unsweep.refuses("info", "a", naming="no samples")
    unsweep.refuses("info", "-", input=header, naming="no samples")
    filler = sigproc_header([("rawdatafile", "x" * 4000)])[16:-14]
    unsweep.refuses("info", "-", input=header[:16] + filler * 8500, naming="limit of 32 MiB")


def test_a_pipe_or_a_fifo_reads_as_the_file_does(unsweep, tmp_path):
    path = write_sigproc(tmp_path / "a.fil", noise(200_000), signed=b"\1")
    want = info(unsweep, path, "--start", 150) | {"stderr": ""}
    assert info(unsweep, "-", "--start", 150, input=path.read_bytes()) | {"stderr": ""} == want
    with open(path, "rb") as file:
        assert info(unsweep, "-", "--start", 150, stdin=file) | {"stderr": ""} == want
    os.mkfifo(tmp_path / "fifo")
    threading.Thread(target=(tmp_path / "fifo").write_bytes, args=[path.read_bytes()], daemon=True).start()
    assert info(unsweep, "fifo", "--start", 150) | {"stderr": ""} == want
    assert (
        json.loads(unsweep("info", "-", "--json", input=path.read_bytes().replace(b"signed", b"unused")).stdout)[
            "nsamples"
        ]
        is None
    )
    unsweep.refuses("info", "-", "--start", 300, input=path.read_bytes(), naming="--start")
    unsweep.refuses("info", "-", path, input=path.read_bytes(), naming="only input")
