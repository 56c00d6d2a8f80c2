"""Faults of time, scale and block edges that other pulsar tools have had. The signals come from numpy alone."""

import resource

import numpy as np
import pytest
from handmade import MJD, TSAMP, info, noise, sigproc_header, sigproc_keys, write_lofar, write_sigproc


def filterbank_with_pulse(nsamples, freqs, dm, time, sigma=3 * TSAMP):
    arrivals = time + dm / 2.41e-4 * (freqs**-2.0 - freqs.max() ** -2.0)
    return np.exp(-0.5 * ((np.arange(nsamples)[:, None] * TSAMP - arrivals) / sigma) ** 2).astype("f4")


def series(unsweep, *args, dm):
    unsweep("dedisperse", *args, "--dm", dm, "--force", "-o", "x")
    return np.fromfile(unsweep.folder / f"x_DM{dm:.2f}.dat", "<f4").astype(float)


def detected(unsweep, *args, dm):
    unsweep("coherent", *args, "-d", f"{dm},1,1", "--bits", 32, "--force", "-o", "x")
    path = unsweep.folder / f"x_cDM{dm:06.2f}_P000.fil"
    header = info(unsweep, path)
    return np.frombuffer(path.read_bytes().partition(b"HEADER_END")[2], "<f4").reshape(-1, header["nchans"]), header


@pytest.mark.parametrize(("dm", "downsample", "start"), [(0, 1, 0), (35, 2, 0.501), (120, 8, 0), (120, 3, 1.0)])
def test_a_pulse_keeps_its_time_at_every_dm_downsampling_and_start(unsweep, tmp_path, device, dm, downsample, start):
    samples = filterbank_with_pulse(6000, 400.0 - 4 * np.arange(16), dm, time=2.3456, sigma=0.012)
    path = write_sigproc(tmp_path / "a", samples, fch1=400.0, foff=-4.0)
    got = series(unsweep, path, "--downsample", downsample, "--start", start, "--device", device, dm=dm)
    header = info(unsweep, f"x_DM{dm:.2f}.dat")
    weights = (got - np.median(got)).clip(0) ** 2
    centre = (weights @ np.arange(len(got)) / weights.sum() + 0.5) * header["tsamp_s"] - TSAMP / 2
    assert (header["tstart_mjd"] - MJD) * 86400 + centre == pytest.approx(2.3456, abs=2e-5)


def test_the_last_samples_of_a_file_of_prime_length_are_kept(unsweep, tmp_path, device):
    freqs = 400.0 - 4 * np.arange(16)
    valid = 29867 - int(np.ceil(50 / 2.41e-4 * (freqs[-1] ** -2 - 400.0**-2) / TSAMP))
    samples = filterbank_with_pulse(29867, freqs, 50, (valid - 2) * TSAMP, sigma=TSAMP)
    path = write_sigproc(tmp_path / "a", samples, fch1=400.0, foff=-4.0)
    got = series(unsweep, path, "-N", 2048, "--device", device, dm=50)
    assert (len(got), got.argmax()) == (valid + valid % 2, valid - 2)


def test_the_dispersion_constant_is_the_conventional_one(unsweep, tmp_path, device):
    """With 4149 in place of 1/2.41e-4, the lowest channel would be a whole sample out."""
    freqs = np.array([190.0, 110.0])
    path = write_sigproc(tmp_path / "a", filterbank_with_pulse(16000, freqs, 50, 1, 2e-3), fch1=190.0, foff=-80.0)
    got = series(unsweep, path, "--device", device, dm=50)
    assert got[1000] - np.median(got) == pytest.approx(2, abs=1e-3)
    assert got[999] == pytest.approx(got[1001], abs=1e-3)


@pytest.mark.parametrize("foff", [-1.0, 1.0])
def test_a_mask_counts_channels_in_the_order_of_the_file(unsweep, tmp_path, foff):
    samples = noise(4096, 16)
    got = series(unsweep, write_sigproc(tmp_path / "a", samples, foff=foff), "--mask", 1, dm=0)
    shares = np.array([np.corrcoef(got, channel)[0, 1] for channel in samples.T])
    assert list(np.flatnonzero(shares < 0.12)) == [1]


def test_coherent_blocks_leave_no_seam_and_no_line(unsweep, tmp_path, device):
    """A steady tone must give steady power, and an impulse on a block's edge the same pulse as one inside."""
    times = np.arange(40000)
    voltage = 10 * np.exp(2j * np.pi * 0.01 * times)
    planes = np.array([voltage.real, voltage.imag] * 2, "f4")[..., None]
    shape = ("-c", 1, "-N", 4096, "-n", 1024, "-f", 2, "--device", device)
    steady = detected(unsweep, write_lofar(tmp_path / "tone", planes), *shape, dm=10)[0][2000:-2000]
    assert np.ptp(steady) < 2e-3 * steady.mean()
    planes = np.full_like(planes, 1e-6)
    planes[:, [8192, 21500]] = 100
    power = detected(unsweep, write_lofar(tmp_path / "impulses", planes), *shape, dm=10)[0][:, 0]
    edge, inside = (power[at - 900 : at + 900] for at in (8192, 21500))
    assert abs(edge - inside).max() < 1e-2 * inside.max()


@pytest.mark.parametrize("sideband", [1, -1])
@pytest.mark.parametrize("ndim", [1, 2])
def test_real_and_complex_samples_dedisperse_in_either_sideband(unsweep, tmp_path, device, ndim, sideband):
    """An impulse reaches 102 MHz at 5 ms, in a band from 100 to 102 MHz, and is swept over 200 us in a channel."""
    tsamp = 0.25e-6 * ndim
    baseband = np.fft.fftfreq(2**16, tsamp) if ndim == 2 else np.fft.rfftfreq(2**16, tsamp)
    sky = 101e6 + sideband * (baseband - 1e6 * (2 - ndim))
    spectrum = np.exp(2j * np.pi * sideband * (0.05 / 2.41e-16 * (1 / sky + sky / 102e6**2) - sky * 5e-3))
    samples = np.fft.ifft(spectrum).astype("c8") if ndim == 2 else np.fft.irfft(spectrum).astype("f4")
    keys = f"FREQ 101\nBW {2 * sideband}\nTSAMP {tsamp * 1e6}\nNBIT 32\nNDIM {ndim}\nMJD_START {MJD}\n"
    (tmp_path / "a.dada").write_bytes(keys.encode().ljust(4096, b"\0") + samples.tobytes())
    power, header = detected(unsweep, "a.dada", "-c", 4, "--device", device, dm=0.05)
    freqs = header["fch1_mhz"] + header["foff_mhz"] * np.arange(4)
    np.testing.assert_allclose(freqs, [101.75, 101.25, 100.75, 100.25])
    arrivals = 5e-3 + 0.05 / 2.41e-4 * (freqs**-2 - 102.0**-2)
    np.testing.assert_allclose(power.argmax(axis=0) * header["tsamp_s"], arrivals, atol=2e-6)
    assert (power.max(axis=0) > 0.35 * power.sum(axis=0)).all()


@pytest.fixture
def huge(tmp_path):
    """24576 channels over 50 to 200 MHz, in which DM 26.76 sweeps over 6.4e9 samples. The file is one hole."""
    keys = sigproc_keys(np.empty((0, 24576), "u1"), fch1=200.0, foff=-150 / 24576, tsamp=160e-6)
    with open(tmp_path / "huge.fil", "wb") as file:
        file.truncate(file.write(sigproc_header(keys)) + 24576 * 400_000)
    return file.name


def little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def test_sizes_past_32_bits_are_counted_rightly(unsweep, huge):
    """Every channel is held as floats for the length of the sweep."""
    options = ("--dm", 26.76, "--device", "cpu", "--memory-limit", "1M", "-o", "x")
    needed = unsweep.refuses("dedisperse", huge, *options, naming="smallest").stderr.split()[-1]
    assert 1 <= int(needed.removesuffix("M")) * 2**20 / (4 * 24576 * 41.6 / 160e-6) < 4


@pytest.mark.parametrize("job", ["dedisperse --dm 26.76", "search --dm 26.76", "fold --dm 26.76 --period 0.7"])
def test_a_job_that_cannot_fit_is_refused_before_it_reads(unsweep, huge, job):
    options = ("--device", "cpu", "--memory-limit", "1M", "-o", "out/x")
    unsweep.refuses(*job.split(), huge, *options, naming="--memory-limit", preexec_fn=little_memory, timeout=20)
    assert not (unsweep.folder / "out").exists()
