"""Runs each program of the injection study on one file."""

import csv
import math
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from injection_skies import ACCELERATED, LOWEST_DM, MAX_ACCELERATION, NCHANS, NSAMPLES, PULSES, Study

Row = tuple[float, float]  # a frequency in Hz or a time in seconds, and a score that grows with significance


def run(folder: Path, program: Path, *args: object) -> None:
    """On one thread. Scripts find their interpreter beside them."""
    env = os.environ | {"OMP_NUM_THREADS": "1", "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    command = [str(program), *map(str, args)]
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stdout[-1000:]}{result.stderr}")


@dataclass(frozen=True)
class Unsweep:
    """With its defaults, cleaning included. Flagged periodic candidates do not count."""

    program: Path
    name = "unsweep"

    def search(self, study: Study, path: Path) -> list[Row]:
        dms = f"{LOWEST_DM}:{LOWEST_DM + study.ndms - 1}:1"
        flags: list[object] = ["--only", "pulses" if study is PULSES else "periodic", "--device", "cpu"]
        if study is ACCELERATED:
            flags += ["--accel", MAX_ACCELERATION]
        run(path.parent, self.program, "search", path, "--dm", dms, *flags, "--threads", 1, "-o", "out")
        with (path.parent / "out" / ("pulses.csv" if study is PULSES else "candidates.csv")).open() as table:
            rows = [row for row in csv.DictReader(table) if not row["flag"]]
        places = [float(row["time_s"]) if study is PULSES else 1 / float(row["period_s"]) for row in rows]
        scores = [-math.log10(max(float(row["false_alarms"]), 1e-300)) for row in rows]
        return list(zip(places, scores, strict=True))


def accel_rows(lines: Iterable[str]) -> list[Row]:
    """From the first table of an ACCEL file, whose numbers carry their errors in brackets."""
    rows = []
    for line in lines:
        if line.lstrip().startswith("Cand  Harm") or "Power /" in line:
            break
        fields = re.sub(r"\(\d+\)", "", line).replace("x10^", "e").split()
        if fields and fields[0].isdigit():
            rows.append((float(fields[6]), float(fields[1])))
    return rows


@dataclass(frozen=True)
class Presto:
    """At its most sensitive on white noise: nothing is clipped, masked or sifted away."""

    folder: Path
    name = "PRESTO"

    def search(self, study: Study, path: Path) -> list[Row]:
        here = path.parent
        plan = ["-lodm", LOWEST_DM, "-dmstep", 1, "-numdms", study.ndms, "-nsub", NCHANS, "-numout", NSAMPLES]
        run(here, self.folder / "prepsubband", *plan, "-nobary", "-noclip", "-o", "p", path)
        series = sorted(here.glob("p_DM*.dat"))
        if study is PULSES:
            run(here, self.folder / "single_pulse_search.py", "-p", "-b", "-t", 4, "-m", 0.5, "-d", 32, *series)
            lines = [line for s in series for line in s.with_suffix(".singlepulse").read_text().splitlines()]
            return [(float(line.split()[2]), float(line.split()[1])) for line in lines if not line.startswith("#")]
        zmax = 100 if study is ACCELERATED else 0
        for one in series:  # it accepts several, but searches only the first
            run(here, self.folder / "accelsearch", "-zmax", zmax, "-numharm", 32, "-flo", 0.1, "-sigma", 1, one)
        return [row for found in here.glob(f"p_DM*_ACCEL_{zmax}") for row in accel_rows(found.read_text().splitlines())]
