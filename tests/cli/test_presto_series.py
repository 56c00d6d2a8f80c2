"""PRESTO's .dat and .inf as input."""

import numpy as np
import pytest
from handmade import holds, noise

X = noise(100, 1).astype("f4")


def write_series(folder, pairs=(), ending="\n", radio=True):
    lines = [
        ("Data file name without suffix", "another=name"),
        ("Telescope used", "GBT"),
        ("Instrument used", "unset"),
        ("Object being observed", "Epoch = J1"),
        ("J2000 Right Ascension (hh:mm:ss.ssss)", "12:30:00.0000"),
        ("J2000 Declination     (dd:mm:ss.ssss)", "-00:30:00.0000"),
        ("Epoch of observation (MJD)", "59313.500000000000000"),
        ("Barycentered?           (1=yes, 0=no)", 1),
        ("Number of bins in the time series", 100),
        ("Width of each time series bin (sec)", "1e-3"),
        ("Any breaks in the data? (1 yes, 0 no)", int(bool(pairs))),
        *((f"On/Off bin pair #{i + 1:3}", f"{on:<11}, {off:<11}") for i, (on, off) in enumerate(pairs)),
    ]
    band = [("Central freq of low channel (MHz)", 700.5), ("Total bandwidth (MHz)", 200), ("Number of channels", 200)]
    lines += [("Dispersion measure (cm-3 pc)", 112.5), *band, ("Channel bandwidth (MHz)", 1)] if radio else []
    (folder / "x_DM1.50.inf").write_bytes("".join(f" {label:39}=  {value}{ending}" for label, value in lines).encode())
    X.tofile(folder / "x_DM1.50.dat")
    return "x_DM1.50.dat"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_either_file_names_the_series(unsweep, tmp_path, ending):
    write_series(tmp_path, ending=ending)
    want = dict(kind="series", source="Epoch = J1", instrument="", dec_deg=-0.5, tstart_mjd=59313.5, barycentric=True)
    want |= dict(refdm=112.5, fch1_mhz=899.5, stderr="")
    for inputs in ("x_DM1.50.dat", "x_DM1.50.inf", ["x_DM1.50.inf", "x_DM1.50.dat"]):
        assert want.items() <= holds(unsweep, inputs, X).items()


def test_padding_is_not_data(unsweep, tmp_path):
    want = X[:80].copy()
    want[30:40] = np.nan
    holds(unsweep, write_series(tmp_path, [(0, 29), (40, 79), (99, 99)]), want)


def test_a_short_series_or_one_without_a_band_is_read_with_a_remark(unsweep, tmp_path):
    assert "no frequency" in holds(unsweep, write_series(tmp_path, radio=False), X)["stderr"]
    X[:60].tofile(tmp_path / write_series(tmp_path))
    assert "holds 60" in holds(unsweep, "x_DM1.50.dat", X[:60])["stderr"]


def test_what_is_lacking_is_named(unsweep, tmp_path):
    dat, inf = tmp_path / write_series(tmp_path), tmp_path / "x_DM1.50.inf"
    (tmp_path / "y.inf").write_bytes(inf.read_bytes())
    unsweep.refuses("info", dat, "y.inf", naming="different time series")
    unsweep.refuses("info", "y.inf", naming="y.dat: No such file")
    inf.write_text("[Setup]\n")
    unsweep.refuses("info", dat, naming="not in PRESTO's format")
    inf.unlink()
    unsweep.refuses("info", dat, naming="needs its .inf")
