#!/usr/bin/env python3
"""Compares the sensitivity of unsweep and PRESTO on the same simulated files, at the same false-alarm rate.

Prints, as Markdown, the S/N at which each program recovers half of the signals. Each program's rows are kept in
the work folder, so a stopped run resumes; delete its `unsweep` folder to measure a new build.
"""

import argparse
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import injection_chart as chart
import numpy as np
from injection_programs import Presto, Row, Unsweep, run
from injection_skies import BAND, DURATION, PULSES, STUDIES, Signal, Study, signals_of
from numpy.typing import NDArray

FALSE_ALARMS = 0.5  # for each file
RESAMPLES = 200
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Outcome:
    """Of one study. Both dictionaries are by program."""

    signals: list[Signal]
    scores: dict[str, Floats]  # each signal's best; -inf if it was not listed
    noise: dict[str, list[list[float]]]  # the scores in each noise file


def search_file(study: Study, index: int, args: argparse.Namespace) -> dict[str, list[Row]]:
    seed = args.seed * 1_000_000 + STUDIES.index(study) * 100_000 + index
    flags = [*BAND, "--seed", seed, *(flag for s in signals_of(study, index, args.seed) for flag in s.flags)]
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sky.fil"
        for program in Unsweep(args.unsweep), Presto(args.presto):
            kept = args.work / program.name / f"{study.name}-{seed}.json"
            if not kept.exists() or json.loads(kept.read_text())["flags"] != flags:
                if not path.exists():
                    run(path.parent, args.unsweep, "simulate", *flags, "-o", path)
                kept.parent.mkdir(parents=True, exist_ok=True)
                draft = Path(folder) / "rows.json"
                draft.write_text(json.dumps({"flags": flags, "rows": program.search(study, path)}))
                shutil.move(draft, kept)
            found[program.name] = json.loads(kept.read_text())["rows"]
    return found


def distinct_scores(study: Study, rows: list[Row]) -> list[float]:
    """One false alarm counts once, however many DMs and widths list it."""
    reach = 0.02 if study is PULSES else 2 / DURATION
    kept: list[Row] = []
    for place, score in sorted(rows, key=lambda row: -row[1]):
        if all(abs(place - other) > reach for other, _ in kept):
            kept.append((place, score))
    return [score for _, score in kept]


def measure(study: Study, args: argparse.Namespace) -> Outcome:
    signals: list[Signal] = []
    scores: dict[str, list[float]] = {}
    noise: dict[str, list[list[float]]] = {}
    for index in range(study.noise_files + study.signal_files):
        injected = signals_of(study, index, args.seed)
        signals += injected
        for name, rows in search_file(study, index, args).items():
            if not injected:
                noise.setdefault(name, []).append(distinct_scores(study, rows))
            best = [max((score for place, score in rows if s.explains(place)), default=-np.inf) for s in injected]
            scores.setdefault(name, []).extend(best)
    return Outcome(signals, {name: np.array(values) for name, values in scores.items()}, noise)


def threshold(files: list[list[float]]) -> float:
    """The score that noise exceeds FALSE_ALARMS times a file, or -inf if a program lists fewer rows than that."""
    ranked = sorted((score for scores in files for score in scores), reverse=True)
    allowed = int(FALSE_ALARMS * len(files))
    return ranked[allowed] if len(ranked) > allowed else -np.inf


def half_point(snrs: Floats, recovered: NDArray[np.bool_]) -> float:
    """The centre of the most likely logistic curve. One signal in a hundred may defy the curve."""
    centres = np.arange(np.floor(snrs.min()) - 1, snrs.max() + 3, 0.025)
    widths = np.array([0.35, 0.5, 0.7, 1.0])
    margins = np.where(recovered, 1, -1) * (snrs - centres[:, None, None]) / widths[:, None]
    likelihoods = np.log(0.01 + 0.98 / (1 + np.exp(-margins))).sum(axis=2)
    return float(centres[likelihoods.max(axis=1).argmax()])


def compare(outcome: Outcome, chosen: NDArray[np.intp]) -> str:
    """Errors come from resampling the signals and the noise files, in the same way for both programs."""
    snrs = np.array([s.snr for s in outcome.signals])
    nfiles = len(outcome.noise["unsweep"])

    def half_points(signals: NDArray[np.intp], files: NDArray[np.intp]) -> list[float]:
        limits = {name: threshold([noise[i] for i in files]) for name, noise in outcome.noise.items()}
        ours, theirs = (half_point(snrs[signals], outcome.scores[n][signals] > limits[n]) for n in limits)
        return [ours, theirs, ours - theirs]

    rng = np.random.default_rng(0)
    draws = [half_points(rng.choice(chosen, len(chosen)), rng.integers(0, nfiles, nfiles)) for _ in range(RESAMPLES)]
    values = zip(half_points(chosen, np.arange(nfiles)), np.std(draws, axis=0), strict=True)
    return f"{len(chosen)} | " + " | ".join(f"{value:.1f} ± {error:.1f}" for value, error in values)


def label(kind: tuple[float, ...]) -> str:
    time = f"{kind[0]:g} s" if kind[0] >= 1 else f"{1e3 * kind[0]:g} ms"
    return time if len(kind) == 1 else f"{time}, {kind[1]:.0%}"


def members(outcome: Outcome, kind: tuple[float, ...]) -> NDArray[np.intp]:
    return np.flatnonzero([s.kind[: len(kind)] == kind for s in outcome.signals])


def print_table(study: Study, outcome: Outcome) -> None:
    limits = ", ".join(f"{name} {threshold(noise):.2f}" for name, noise in outcome.noise.items())
    print(f"\n{study.name}; thresholds: {limits}\n")
    print("| Signal | Injected | unsweep | PRESTO | Difference |\n|---|---|---|---|---|")
    for kind in sorted({s.kind for s in outcome.signals}):
        print(f"| {label(kind)} | {compare(outcome, members(outcome, kind))} |")
    print(f"| all | {compare(outcome, members(outcome, ()))} |", flush=True)


def panels(study: Study, outcome: Outcome) -> list[chart.Panel]:
    """One for each period or width, with the duty cycles together."""
    snrs = np.array([s.snr for s in outcome.signals])
    result = []
    for kind in sorted({s.kind[:1] for s in outcome.signals}):
        chosen = members(outcome, kind)
        bins = np.array_split(chosen[np.argsort(snrs[chosen])], 8)
        curves = {
            name: [(snrs[b].mean(), (scores[b] > threshold(outcome.noise[name])).mean()) for b in bins]
            for name, scores in outcome.scores.items()
        }
        result.append(chart.Panel(f"{study.name}, {label(kind)}", study.snr_range, curves))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presto", type=lambda text: Path(text).absolute(), help="PRESTO's bin folder")
    parser.add_argument("--unsweep", type=lambda text: Path(text).absolute(), default="build/unsweep")
    parser.add_argument("--work", type=Path, default="build/injections", help="where the rows are kept")
    parser.add_argument("--only", choices=[study.name for study in STUDIES])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--svg", type=Path, help="write the curves here")
    args = parser.parse_args()
    for program in args.unsweep, args.presto / "accelsearch":
        if not program.is_file():
            parser.error(f"there is no program {program}")
    rows = []
    for study in STUDIES:
        if args.only in (None, study.name):
            outcome = measure(study, args)
            print_table(study, outcome)
            rows.append(panels(study, outcome))
    if args.svg:
        args.svg.write_text(chart.draw(rows))


if __name__ == "__main__":
    main()
