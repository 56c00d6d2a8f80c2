"""Search-mode PSRFITS as backends and converters write it."""

import numpy as np
import pytest
from handmade import MJD, TSAMP, holds, info, noise, write_psrfits

X = noise(256)
ROWS = X.reshape(4, 64, 8)
SPAN = 64 * TSAMP


def start(report):
    return round((report["tstart_mjd"] - MJD) * 86400 / TSAMP, 1)


def test_the_header_is_read_and_placeholders_are_not(unsweep, tmp_path):
    primary = dict(OBS_MODE="SRCH", TELESCOP="PARKES", BACKEND="Medusa", SRC_NAME="J1", RA="12:30:00", DEC="-00:30:00")
    primary |= dict(STT_OFFS=0.25, CHAN_DM=56.7)
    path = write_psrfits(tmp_path / "a", ROWS, primary=primary, ZERO_OFF="*", NSTOT="*", NSUBOFFS=0.0, SIGNINT="*")
    got = holds(unsweep, path, X)
    want = dict(telescope="Parkes", instrument="Medusa", source="J1", ra_deg=187.5, dec_deg=-0.5, refdm=56.7, stderr="")
    assert want.items() <= got.items()
    assert start(got) == 250


@pytest.mark.parametrize("name", ["beam[1].fits", "a.fits+1", " !a(b)", "~a", "mem:", "d" * 250 + ".gz"])
def test_a_name_is_not_an_instruction(unsweep, tmp_path, name):
    write_psrfits(tmp_path / "a", ROWS).rename(tmp_path / name)
    holds(unsweep, name, X)


def test_scales_offsets_and_weights_change_by_row(unsweep, tmp_path):
    rng = np.random.default_rng(2)
    levels = rng.integers(0, 4, (4, 64, 2, 8), "u1")
    scales, offsets, weights = (
        rng.uniform(1, 2, (4, 1, 2, 8)),
        rng.uniform(5, 9, (4, 1, 2, 8)),
        rng.random((4, 1, 1, 8)),
    )
    scales[0], offsets[0], weights[0], weights[2:, ..., 3] = 1, 0, 1, 0
    want = (((levels - 1.5) * scales + offsets) * weights).sum(axis=2).reshape(256, 8)
    scales[2, ..., 3] = np.nan
    packed = (levels.reshape(4, 64, -1, 4) << np.array([6, 4, 2, 0])).sum(axis=-1).astype("u1")
    columns = dict(DAT_SCL=("E", scales), DAT_OFFS=("E", offsets), DAT_WTS=("E", weights))
    for zero in (1.5, -1.5):
        keys = dict(NBITS=2, NCHAN=8, NPOL=2, POL_TYPE="AABB", ZERO_OFF=zero)
        holds(unsweep, write_psrfits(tmp_path / "a", packed, columns=columns, dim="(8,2,64)", **keys), want)


@pytest.mark.parametrize(("kind", "summed"), [("IQUV", 1), ("AABBCRCI", 2), ("odd", 2)])
def test_total_intensity_from_four_products(unsweep, tmp_path, kind, summed):
    rows = X.reshape(2, 32, 4, 8)
    columns = dict(DAT_SCL=("E", np.full((2, 8), 2.0)))  # one for each channel only
    path = write_psrfits(tmp_path / "a", rows, columns=columns, NPOL=4, POL_TYPE=kind)
    got = holds(unsweep, path, 2.0 * rows[:, :, :summed].sum(axis=2).reshape(64, 8))
    assert ("POL_TYPE" in got["stderr"]) == (kind == "odd")


def test_one_bit_fills_a_byte_from_the_high_end(unsweep, tmp_path):
    want, keys = [0, 0, 0, 0, 0, 0, 0, 1], dict(NBITS=1, NCHAN=8)
    ones, bits = np.ones((2, 8, 1), "u1"), np.tile(np.array(want, bool), (2, 8, 1))
    assert info(unsweep, write_psrfits(tmp_path / "a", ones, **keys))["bandpass"] == want
    assert info(unsweep, write_psrfits(tmp_path / "a", bits, "X", **keys))["bandpass"] == want
    path = write_psrfits(tmp_path / "a", ones, primary=dict(BACKEND="FB_1BIT"), **keys)
    assert info(unsweep, path)["bandpass"] == want[::-1]


def test_spectra_that_share_a_byte(unsweep, tmp_path):
    levels = X[:, :3] % 16
    packed = (levels.reshape(4, -1, 2) << np.array([4, 0])).sum(axis=-1).astype("u1")
    columns = dict(OFFS_SUB=None)
    holds(unsweep, write_psrfits(tmp_path / "a", packed, columns=columns, NBITS=4, NCHAN=3, NSBLK=64), levels)


def test_signed_short_and_float_samples(unsweep, tmp_path):
    centred = ROWS.astype(int) - 128
    holds(unsweep, write_psrfits(tmp_path / "a", centred.astype("u1"), SIGNINT=1), centred.reshape(X.shape))
    for dtype, form in [("i2", "I"), ("f4", "E")]:
        holds(
            unsweep, write_psrfits(tmp_path / "a", (centred * 200).astype(dtype), form), centred.reshape(X.shape) * 200
        )
    shifted = write_psrfits(tmp_path / "a", centred.astype("i2"), "I")
    shifted.write_bytes(
        shifted.read_bytes().replace(b"NBIN    =                    1", b"TZERO3  =                32768")
    )
    holds(unsweep, shifted, centred.reshape(X.shape) + 32768)


@pytest.mark.parametrize("form", ["E", "D"])
def test_narrow_channels_take_their_width_from_the_ends(unsweep, tmp_path, form):
    columns = dict(DAT_FREQ=(form, 50.2 + 19.6 / 4096 * np.arange(4096)))
    got = info(unsweep, write_psrfits(tmp_path / "a", noise(2, 4096)[None], columns=columns, CHAN_BW=-1.0))
    assert got["foff_mhz"] == pytest.approx(19.6 / 4096, rel=1e-6)


def test_an_uneven_band_keeps_its_table(unsweep, tmp_path):
    columns = dict(DAT_FREQ=("D", np.tile([100, 101, 102, 103, 110, 111, 112, 113], (4, 1))))
    assert (
        "8 of 1 MHz, centred from 100 to 113"
        in unsweep("info", write_psrfits(tmp_path / "a", ROWS, columns=columns)).stdout
    )


@pytest.mark.parametrize(
    ("times", "before", "want"),
    [
        ([0, 0, 0, 0], 0, 0),
        ([0, 0, 0, 0], 5, 320),
        ([5.5, 6.5, 7.5, 8.5], 0, 320),
        ([5.5, 6.5, 7.5, 8.5], 2, 320),
        ([5, 6, 7, 8], 5, 320),
        ([0, 1, 2, 3], 0, 0),
        ([0.5, 1.5, 0.5, 1.5], 0, 0),
    ],
)
def test_where_the_first_row_starts(unsweep, tmp_path, times, before, want):
    path = write_psrfits(tmp_path / "a", ROWS, columns=dict(OFFS_SUB=("E", SPAN * np.array(times))), NSUBOFFS=before)
    assert start(holds(unsweep, path, X)) == want


def test_lost_and_unweighted_rows_are_missing(unsweep, tmp_path):
    def write(name, rows, **columns):
        return write_psrfits(
            tmp_path / name, ROWS[rows], columns=dict(OFFS_SUB=("D", SPAN * np.add(rows, 0.5))) | columns
        )

    want = X.astype(float)
    want[64:128] = np.nan
    holds(unsweep, write("a", [0, 2, 3]), want)
    holds(unsweep, [write("b", [2, 3]), write("a", [0])], want)
    holds(unsweep, write("a", [0, 1, 2, 3], DAT_WTS=("E", np.repeat([1, 0, 1, 1], 8))), want)
    unsweep.refuses("info", write("a", [0, 1], OFFS_SUB=("D", [0.032, 1e6])), naming="gap")


def test_the_end_of_the_data_is_found(unsweep, tmp_path):
    holds(unsweep, write_psrfits(tmp_path / "a", ROWS, NSTOT=250), X[:250])
    holds(unsweep, write_psrfits(tmp_path / "a", ROWS, NSTOT=3), X)
    padded = np.where(np.arange(256)[:, None] < 200, X, 0).reshape(ROWS.shape)
    assert "padding" in holds(unsweep, write_psrfits(tmp_path / "a", padded), X[:200])["stderr"]
    path = write_psrfits(tmp_path / "a", ROWS)
    whole = path.read_bytes()
    path.write_bytes(whole[: 2 * 2880 + 1500])
    assert "2 of 4 rows" in holds(unsweep, path, X[:128])["stderr"]
    for size, naming in [(2 * 2880 + 9, "no whole row"), (2880, "no SUBINT"), (100, "header is truncated")]:
        path.write_bytes(whole[:size])
        assert unsweep.refuses("info", path, naming=naming).stderr.count("\n") == 1
    unsweep.refuses("info", "-", input=whole, naming="pipe")


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (dict(primary=dict(OBS_MODE="PSR")), "folded"),
        (dict(NBITS=3), "NBITS"),
        (dict(NPOL=9), "NPOL"),
        (dict(NSBLK=65), "bytes of DATA"),
        (dict(NSBLK="*"), "NSBLK"),
        (dict(TBIN="*"), "--tsamp"),
        (dict(columns=dict(DAT_FREQ=None)), "--fch1"),
        (dict(columns=dict(DAT_WTS=("E", np.ones((4, 3))))), "DAT_WTS"),
    ],
)
def test_bad_headers_are_refused_by_name(unsweep, tmp_path, keys, naming):
    unsweep.refuses("info", write_psrfits(tmp_path / "a", ROWS, **keys), naming=naming)
