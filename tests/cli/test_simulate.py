"""The simulate command, with its voltages checked against the physics by numpy alone."""

import json
import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest

SAMPLES = Path(__file__).parents[2] / "data-samples"


def detected(path, dm):
    """Power [time, subband] in deviations of the noise, dedispersed to the centre of the highest subband."""
    with h5py.File(path) as file:
        freqs = file["SUB_ARRAY_POINTING_000/BEAM_000/COORDINATES/COORDINATE_1"].attrs["AXIS_VALUES_WORLD"]
    raws = [str(path.with_suffix(".raw")).replace("_S0_", f"_S{part}_") for part in range(4)]
    parts = np.array([np.fromfile(raw, "i1").reshape(-1, len(freqs)) for raw in raws]) / 16
    sky = freqs + np.fft.fftfreq(parts.shape[1], 5.12e-6)[:, None]
    chirp = np.exp(-2j * np.pi * (dm / 2.41e-16 * (1 / sky + sky / freqs[-1] ** 2) % 1))
    voltages = np.fft.ifft(np.fft.fft(parts[::2] + 1j * parts[1::2], axis=1) * chirp, axis=1)
    return ((abs(voltages) ** 2).sum(axis=0) - 4) / np.sqrt(8)


def simulated(unsweep, *args):
    return unsweep.folder / unsweep("simulate", *args, "-o", "obs").stdout.strip()


def test_a_burst_in_voltages_is_dispersed_within_subbands(unsweep):
    """The sweep in a subband is 130 times the burst's width, and crosses the edges of the transforms."""
    path = simulated(unsweep, "--voltages", "--nchans", 4, "--nsamples", 2**16, "--burst", "0.073,40,2e-4,150")
    template = np.exp(-0.5 * ((np.arange(2**16) * 5.12e-6 - 0.073) * 2.355 / 2e-4) ** 2)
    snr = {dm: template @ detected(path, dm).sum(axis=1) / np.sqrt(4 * template @ template) for dm in (40, 40.5)}
    assert snr[40] == pytest.approx(150, rel=0.2)
    assert snr[40.5] < 75


def test_a_pulsar_in_voltages_has_its_strength(unsweep):
    path = simulated(unsweep, "--voltages", "--nchans", 3, "--nsamples", 2**17, "--pulsar", "0.004,20,0.05,80")
    template = np.exp(-0.5 * (((np.arange(2**17) - 2**16) * 5.12e-6 / 0.004 % 1 - 0.5) * 2.355 / 0.05) ** 2)
    template -= template.mean()
    snr = template @ detected(path, 20).sum(axis=1) / np.sqrt(3 * template @ template)
    assert snr == pytest.approx(80, rel=0.1)


def test_lofar_files_have_what_cdmt_reads(unsweep):
    path = simulated(unsweep, "--voltages", "--nsamples", 100, "--source", "B1")
    with h5py.File(path) as file:
        pointing, beam = file["SUB_ARRAY_POINTING_000"], file["SUB_ARRAY_POINTING_000/BEAM_000"]
        assert [pointing.attrs[key] for key in ("EXPTIME_START_MJD", "POINT_RA", "POINT_DEC")] == [
            60000.25,
            188.7,
            30.5,
        ]
        assert [beam.attrs[key] for key in ("NOF_SAMPLES", "BEAM_FREQUENCY_CENTER", "CHANNEL_WIDTH")] == [
            100,
            135,
            195312.5,
        ]
        for key, text in dict(BEAM_FREQUENCY_CENTER_UNIT="MHz", CHANNEL_WIDTH_UNIT="Hz", TARGETS="B1").items():
            assert beam.attrs.get_id(key).get_type().is_variable_str()
            assert np.ravel(beam.attrs[key])[0] == text
        assert beam["COORDINATES/COORDINATE_0"].attrs["INCREMENT"] == pytest.approx(5.12e-6, rel=1e-12)
        assert len(beam["COORDINATES/COORDINATE_1"].attrs["AXIS_VALUES_WORLD"]) == 20


def test_the_band_can_be_given_by_its_centre_and_width(unsweep):
    path = simulated(unsweep, "--centre", 350, "--bandwidth", 100, "--nchans", 10, "--duration", 0.5, "--tsamp", 1e-3)
    got = json.loads(unsweep("info", path, "--json").stdout)
    assert (got["fch1_mhz"], got["foff_mhz"], got["nsamples"]) == (395, -10, 500)


@pytest.mark.parametrize(
    ("flags", "naming"),
    [
        ("--bits 3", "3 bits"),
        ("--voltages --bits 4", "8 or 32"),
        ("--fch1 100", "positive frequencies"),
        ("--pulsar 1", "PERIOD,DM"),
        ("--pulsar 1e-5,10", "two samples"),
        ("--pulsar 1e-3,5000", "smeared"),
        ("--burst 99,10", "within the"),
        ("--duration 1 --nsamples 5", "either"),
        ("--dead-channels 300", "dead"),
        ("--voltages --centre 20 --burst 1,5000", "sweeps"),
    ],
)
def test_impossible_settings_are_refused(unsweep, flags, naming):
    unsweep.refuses("simulate", *flags.split(), "-o", "out/x", naming=naming)
    assert not (unsweep.folder / "out").exists()


def test_the_samples_are_what_their_commands_make(unsweep):
    lines = (SAMPLES / "README.md").read_text().splitlines()
    for command in (shlex.split(line) for line in lines if line.startswith("unsweep simulate")):
        unsweep(*command[1:])
    kept = sorted(path for path in SAMPLES.iterdir() if path.suffix != ".md")
    assert [path.name for path in kept] == sorted(path.name for path in unsweep.folder.iterdir())
    for path in (path for path in kept if path.suffix != ".h5"):  # HDF5's bytes vary with its version
        old, new = (np.fromfile(file, "u1") for file in (path, unsweep.folder / path.name))
        assert (old != new).mean() < 1e-3  # processors round differently
