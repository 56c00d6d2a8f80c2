"""The simulated observations of the injection study, and what counts as recovering a signal from one."""

import random
from dataclasses import dataclass

NSAMPLES = 1 << 19
TSAMP = 128e-6
DURATION = NSAMPLES * TSAMP
NCHANS = 16
BAND = ["--nchans", NCHANS, "--fch1", 1415, "--foff", -2, "--tsamp", TSAMP, "--nsamples", NSAMPLES, "--no-smear"]
LOWEST_DM = 21  # signals lie up to 2 above it, a sweep of 0.19 ms

DUTIES = (0.01, 0.03, 0.1, 0.3)
FAST_PERIODS = (1.5e-3, 8e-3, 50e-3)
SLOW_PERIODS = (1.0, 5.0)
WIDTHS = (0.25e-3, 1e-3, 4e-3, 16e-3, 32e-3)
MAX_ACCELERATION = 1700  # m/s^2: a drift of 100 bins at the Nyquist frequency
RATIOS = sorted({a / b for a in range(1, 5) for b in range(1, 5)})


@dataclass(frozen=True)
class Study:
    name: str
    ndms: int  # trials 1 apart, from LOWEST_DM
    snr_range: tuple[float, float]
    signal_files: int
    noise_files: int


STEADY = Study("steady", 1, (5, 13), 240, 40)
ACCELERATED = Study("accelerated", 1, (5, 14), 32, 16)
PULSES = Study("pulses", 3, (3, 8), 20, 24)
STUDIES = (STEADY, ACCELERATED, PULSES)


@dataclass(frozen=True)
class Signal:
    kind: tuple[float, ...]  # nominal period and duty cycle, or width
    snr: float
    place: float  # frequency in Hz, or arrival time in seconds
    flags: tuple[str, str]  # for `unsweep simulate`

    def explains(self, place: float) -> bool:
        """Whether a row at this frequency or time is this signal. A low harmonic ratio counts too."""
        if len(self.kind) == 1:
            return abs(place - self.place) < 2 * self.kind[0] + 1e-3
        return any(abs(place - ratio * self.place) < 1.5 * max(ratio, 1) / DURATION for ratio in RATIOS)


def pulsar(rng: random.Random, study: Study, period: float, duty: float) -> Signal:
    actual, snr = period * rng.uniform(0.9, 1.1), rng.uniform(*study.snr_range)
    acceleration = rng.uniform(-1, 1) * MAX_ACCELERATION if study is ACCELERATED else 0
    values = actual, LOWEST_DM + 1 + rng.uniform(-1, 1), duty, snr, acceleration
    return Signal((period, duty), snr, 1 / actual, ("--pulsar", ",".join(map(repr, values))))


def burst(rng: random.Random, time: float, width: float) -> Signal:
    snr = rng.uniform(*PULSES.snr_range)
    values = time, LOWEST_DM + 1 + rng.uniform(-1, 1), width, snr
    return Signal((width,), snr, time, ("--burst", ",".join(map(repr, values))))


def draw(rng: random.Random, study: Study, index: int) -> list[Signal]:
    if study is PULSES:
        return [burst(rng, 1 + 2.6 * i + rng.uniform(0, 1.5), WIDTHS[(i + index) % len(WIDTHS)]) for i in range(25)]
    if study is ACCELERATED:
        return [pulsar(rng, study, period, duty) for period in FAST_PERIODS for duty in DUTIES]
    # One slow pulsar to a file: two would share Fourier bins.
    periods = (*FAST_PERIODS, SLOW_PERIODS[index // len(DUTIES) % len(SLOW_PERIODS)])
    return [pulsar(rng, study, period, DUTIES[(i + index) % len(DUTIES)]) for i, period in enumerate(periods)]


def signals_of(study: Study, index: int, seed: int) -> list[Signal]:
    """Noise files come first. No signal of a file can be mistaken for another."""
    if index < study.noise_files:
        return []
    rng = random.Random(f"{study.name} {index} {seed}")
    ratios = [1] if study is PULSES else RATIOS
    while True:
        signals = draw(rng, study, index)
        if not any(a is not b and a.explains(b.place * r) for a in signals for b in signals for r in ratios):
            return signals
