"""Small SIGPROC, PSRFITS and LOFAR files with any oddity, written without the program's help."""

import json
import struct

import numpy as np

MJD, TSAMP = 60000.25, 1e-3


def noise(nsamples=256, nchans=8, seed=1):
    return np.random.default_rng(seed).normal(128, 20, (nsamples, nchans)).clip(1, 255).astype("u1")


def info(unsweep, *args, **options):
    """What `info --stats` reports, with its remarks under "stderr"."""
    result = unsweep("info", *args, "--json", "--stats", **options)
    return json.loads(result.stdout) | {"stderr": result.stderr}


def holds(unsweep, inputs, want, tsamp=TSAMP):
    """Checks the length, the bandpass and one sample; rows of NaN in `want` are missing. Returns the report."""
    inputs = inputs if isinstance(inputs, list) else [inputs]
    got = info(unsweep, *inputs)
    assert got["nsamples"] == len(want)
    assert got["missing_samples"] == np.isnan(want).all(axis=1).sum()
    np.testing.assert_allclose(got["bandpass"], np.nanmean(want.astype(float), axis=0), rtol=1e-5, atol=1e-5)
    last = info(unsweep, *inputs, "--start", (len(want) - 1) * tsamp)
    np.testing.assert_allclose(last["bandpass"], want[-1], rtol=1e-5, atol=1e-5)
    return got


def sigproc_header(pairs, order="<"):
    def encode(value):
        if isinstance(value, str):
            return struct.pack(order + "i", len(value)) + value.encode("latin-1")
        return value if isinstance(value, bytes) else struct.pack(order + "id"[isinstance(value, float)], value)

    body = b"".join(encode(key) + encode(value) for key, value in pairs if value is not None)
    return encode("HEADER_START") + body + encode("HEADER_END")


def sigproc_keys(samples, **keys):
    usual = dict(source_name="src", machine_id=10, telescope_id=4, data_type=1, tstart=MJD, tsamp=TSAMP, fch1=1400.0)
    return list((usual | dict(foff=-1.0, nchans=samples.shape[-1], nifs=1, nbits=8 * samples.itemsize) | keys).items())


def write_sigproc(path, samples, extra=(), order="<", **keys):
    """`keys` change the header, None drops a key, and the pairs in `extra` go first."""
    path.write_bytes(sigproc_header([*extra, *sigproc_keys(samples, **keys)], order) + samples.tobytes())
    return path


def write_psrfits(path, rows, form="B", primary=None, columns=None, dim=None, **keys):
    """`rows` is [row, time, (product,) channel] as stored. `columns` maps names to (form letter, values) or None."""
    from astropy.io import fits

    keys = dict(NPOL=1, POL_TYPE="AA+BB", TBIN=TSAMP, NBIN=1, NBITS=8 * rows.itemsize, NSUBOFFS=0) | (
        dict(NCHAN=rows.shape[-1], NSBLK=rows.shape[1]) | keys
    )
    nrows, nchans = len(rows), keys["NCHAN"]
    columns = {
        "OFFS_SUB": ("D", (np.arange(nrows) + 0.5) * rows.shape[1] * TSAMP),
        "DAT_FREQ": ("E", np.tile(1400.0 - np.arange(nchans), (nrows, 1))),
    } | (columns or {})
    stored = {name: (column[0], np.reshape(column[1], (nrows, -1))) for name, column in columns.items() if column}
    made = [fits.Column(name, f"{values.shape[1]}{kind}", array=values) for name, (kind, values) in stored.items()]
    made.append(fits.Column("DATA", f"{rows[0].size}{form}", array=rows.reshape(nrows, -1)))
    table = fits.BinTableHDU.from_columns(made, name="SUBINT")
    table.header.update(keys)
    first = fits.PrimaryHDU()
    first.header.update(dict(OBS_MODE="SEARCH", STT_IMJD=60000, STT_SMJD=21600, STT_OFFS=0.0) | (primary or {}))
    with open(path, "wb") as file:
        fits.HDUList([first, table]).writeto(file)
    if dim:  # astropy will not write a TDIM that disagrees with the column
        card = f"TDIM{len(made)}   = '{dim}'".ljust(80).encode()
        head, _, rest = path.read_bytes().rpartition(b"END".ljust(160))
        path.write_bytes(head + card + b"END".ljust(80) + rest)
    return path


def write_lofar(folder, planes, part=0, stem="L1_SAP000_B003", freqs=None, beam=None, dataset=None, factors=None):
    """`planes` is [component, time, channel]: four for voltages. `factors` is (samples to a record, table)."""
    import h5py

    folder.mkdir(exist_ok=True)
    _, nsamples, nchans = planes.shape
    freqs = 130 + 0.2 * np.arange(nchans) if freqs is None else np.asarray(freqs)
    names = ["Xre", "Xim", "Yre", "Yim"] if len(planes) == 4 else "IQ"
    for index, plane in enumerate(planes):
        raw = folder / f"{stem}_S{index}_P{part:03}_bf.raw"
        raw.write_bytes(plane.tobytes())
        with h5py.File(raw.with_suffix(".h5"), "w") as file:
            pointing = file.create_group("SUB_ARRAY_POINTING_000")
            pointing.attrs.update(EXPTIME_START_MJD=MJD, POINT_RA=10.0, POINT_DEC=20.0)
            pointing.attrs["EXPTIME_START_UTC"] = np.bytes_("2023-02-25T06:00:00.000000000Z")
            group = pointing.create_group("BEAM_003")
            usual = dict(
                SAMPLING_TIME=5e-6, CHANNEL_WIDTH=2e5, COMPLEX_VOLTAGE=int(len(planes) == 4), TARGETS=["a", "b"]
            )
            group.attrs.update(usual | dict(POINT_RA=10.5, POINT_DEC=-20.25) | (beam or {}))
            group.create_group("COORDINATES/COORDINATE_0").attrs["INCREMENT"] = 1e-6
            group.create_group("COORDINATES/COORDINATE_1").attrs["AXIS_VALUES_WORLD"] = freqs * 1e6
            small = plane.itemsize == 1
            external = [(raw.name, 0, h5py.h5f.UNLIMITED)]
            stokes = group.create_dataset(
                f"STOKES_{index}", plane.shape, "<f4" if small else plane.dtype, external=external
            )
            usual = dict(DATATYPE="int8" if small else "float", STOKES_COMPONENT=names[index], NOF_SAMPLES=nsamples)
            stokes.attrs.update(usual | (dataset or {}))
            if factors:
                table = group.create_dataset(f"STOKES_{index}_i2f", data=factors[1][index].astype("f4"))
                table.attrs[f"STOKES_{index}_recsize"] = factors[0] * nchans
    return folder / f"{stem}_S0_P{part:03}_bf.h5"
