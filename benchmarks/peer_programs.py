"""Runs other programs on the input of one case of `unsweep bench`, and reads their timers."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path


class PeerError(Exception):
    """A peer failed, so it has no figure."""


@dataclass(frozen=True)
class Timing:
    process_s: float | None
    kernel_s: float | None = None


@dataclass(frozen=True)
class Job:
    """A case, and an empty folder to run it in."""

    name: str
    input: Path
    dms: list[float]
    step: float
    folder: Path
    unsweep: Path
    timeout_s: float

    def run(self, program: Path, *args: object, env: dict[str, str] | None = None) -> tuple[float, str]:
        """Returns the wall time and what was printed."""
        began = time.monotonic()
        try:
            result = subprocess.run(
                [str(program), *map(str, args)],
                cwd=self.folder,
                env=os.environ | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=self.timeout_s,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PeerError(str(error)) from error
        seconds, printed = time.monotonic() - began, result.stdout.decode(errors="replace")
        if result.returncode != 0:
            raise PeerError(f"{program.name} ended with status {result.returncode}: {printed[-400:]}")
        return seconds, printed

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / name).symlink_to(os.devnull)

    def samples(self) -> int:
        return int(json.loads(self.run(self.unsweep, "info", "--json", self.input)[1])["nsamples"])


def timer(label: str, printed: str) -> float:
    found = re.search(label + r"[\s:]*([0-9.]+)", printed)
    if not found:
        raise PeerError(f"it printed no '{label}': {printed[-400:]}")
    return float(found[1])


def cdmt(program: Path, job: Job) -> Timing:
    """It has no timer for its kernels; a copy that prints `Kernel time: SECONDS` gets that figure too."""
    ndec = int(job.name.split("-")[1].removeprefix("b"))
    if not job.name.endswith("written"):
        job.discard(f"o_cDM{dm:06.2f}_P000.fil" for dm in job.dms)
    seconds, printed = job.run(
        program, "-d", f"{job.dms[0]},{job.step},{len(job.dms)}", "-b", ndec, "-o", "o", job.input
    )
    if "Processed" not in printed:
        raise PeerError(f"it processed no block: {printed[-400:]}")
    return Timing(seconds, timer("Kernel time", printed) if "Kernel time" in printed else None)


def dedisp(program: Path, job: Job) -> Timing:
    """fdd_fil or tdd_fil, built with ENABLE_BENCHMARK. Their `Runtime` leaves out the copies."""
    job.discard(f"o_DM{dm:.3f}.dat" for dm in job.dms)
    seconds, printed = job.run(
        program, "-f", job.input, "-r", job.dms[0], "-s", job.step, "-n", len(job.dms), "-o", "o"
    )
    return Timing(seconds, timer("Runtime", printed))


def astroaccelerate(program: Path, job: Job) -> Timing:
    searching = job.name.startswith("S")
    lines = [f"range {job.dms[0]} {job.dms[-1] + job.step:g} {job.step} 1 1", "selected_card_id 0"]
    if searching:
        lines += ["periodicity", "periodicity_harmonics 16", "periodicity_sigma_cutoff 10", "sigma_constant 3"]
        lines += ["copy_ddtr_data_to_host"]
    (job.folder / "settings.txt").write_text("\n".join([*lines, f"file {job.input}", ""]))
    seconds, printed = job.run(program, "settings.txt")
    if "finished successfully" not in printed:
        raise PeerError(f"its pipeline did not finish: {printed[-400:]}")
    return Timing(seconds, None if searching else timer("DDTR Dedispersion", printed) / 1000)


def peasoup(program: Path, job: Job) -> Timing:
    """Left to itself it would transform only the first half of a series that the sweep has shortened."""
    (job.folder / "dms.txt").write_text("".join(f"{dm:g}\n" for dm in job.dms))
    limit = 500 if job.name == "S-accel" else 0
    flags = ["--fft_size", job.samples(), "--acc_start", -limit, "--acc_end", limit, "--nharmonics", 4, "-t", 1]
    seconds, _ = job.run(program, "-i", job.input, "--dm_file", "dms.txt", *flags, "-o", "out")
    return Timing(seconds)


def presto(folder: Path, job: Job) -> Timing:
    """The usual chain on one thread, without its sifting and folding. Scripts find their interpreter beside them."""
    env = {"OMP_NUM_THREADS": "1", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    def step(name: str, *args: object) -> float:
        return job.run(folder / name, *args, env=env)[0]

    plan = ["-lodm", job.dms[0], "-dmstep", job.step, "-numdms", len(job.dms), "-nsub", 32, "-downsamp", 4]
    plan += ["-numout", job.samples() // 8 * 2]
    seconds = step("rfifind", "-time", 2, "-o", "o", job.input)
    seconds += step("prepsubband", *plan, "-nobary", "-mask", "o_rfifind.mask", "-o", "o", job.input)
    series = sorted(job.folder.glob("o_DM*.dat"))
    seconds += step("realfft", *series)
    # Given several files, accelsearch reads only the first.
    seconds += sum(step("accelsearch", "-zmax", 50, "-numharm", 8, path.with_suffix(".fft")) for path in series)
    return Timing(seconds + step("single_pulse_search.py", "-p", *series))


# Each peer, and the cases whose job it does.
PEERS: dict[str, tuple[Callable[[Path, Job], Timing], list[str]]] = {
    "cdmt": (cdmt, ["C-b1", "C-b4", "C-b16-written"]),
    "fdd": (dedisp, ["I-fine", "I-coarse"]),
    "tdd": (dedisp, ["I-fine", "I-coarse"]),
    "astroaccelerate": (astroaccelerate, ["I-fine", "I-coarse", "S-periodic"]),
    "peasoup": (peasoup, ["S-1G", "S-accel"]),
    "presto": (presto, ["P-1-thread"]),
}
