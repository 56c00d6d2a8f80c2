"""Runs `unsweep bench`, then each peer that is named on the same input, and prints the ratios."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from peer_programs import PEERS, Job, PeerError

Row = dict[str, Any]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unsweep", type=Path)
    parser.add_argument("workloads", nargs="*", default=["C", "I", "S", "V", "P", "shapes"], help="or cases")
    for peer in PEERS:
        parser.add_argument(
            f"--{peer}", type=Path, help="its folder of programs" if peer == "presto" else "its program"
        )
    parser.add_argument("--timeout", type=float, default=3600, help="seconds that a peer may take")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument("--quick", action="store_true", help="passed to unsweep bench, like the next two")
    parser.add_argument("--scale")
    parser.add_argument("--device")
    parser.add_argument("--folder", default="/dev/shm", help="for the inputs (default: %(default)s)")
    options = parser.parse_intermixed_args()
    for peer in PEERS:
        if getattr(options, peer) and not getattr(options, peer).exists():
            parser.error(f"--{peer}: {getattr(options, peer)} does not exist")
    return options


def time_peer(options: argparse.Namespace, peer: str, row: Row) -> Row:
    source = Path(row["input"]).absolute()
    dms = [row["first_dm"] + i * row["dm_step"] for i in range(int(row["dms"]))]
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        job = Job(row["case"], source, dms, row["dm_step"], Path(folder), options.unsweep.absolute(), options.timeout)
        try:
            timing = asdict(PEERS[peer][0](getattr(options, peer).absolute(), job))
        except PeerError as error:
            print(f"{peer} failed on {row['case']}: {error}", file=sys.stderr)
            return {"peer": peer, "failure": str(error)}
    ratios = {key.replace("_s", "_ratio"): timing[key] / row[key] if timing[key] else None for key in timing}
    return {"peer": peer} | timing | ratios


def run_workload(options: argparse.Namespace, workload: str) -> Row:
    """One workload at a time, so that the folder holds only its inputs."""
    command = [str(options.unsweep.absolute()), "bench", workload, "--json", "--keep"] + ["--quick"] * options.quick
    command += [f"--{name}={getattr(options, name)}" for name in ("scale", "device") if getattr(options, name)]
    with tempfile.TemporaryDirectory(prefix="unsweep-peers-", dir=options.folder) as folder:
        result = subprocess.run([*command, "--folder", folder], stdout=subprocess.PIPE, check=False)
        if not result.stdout:
            raise SystemExit(result.returncode)
        report: Row = json.loads(result.stdout)
        if result.returncode != 0 and not report["failed"]:
            report["failed"].append(workload)
        for row in report["cases"]:
            peers = [peer for peer, (_, cases) in PEERS.items() if getattr(options, peer) and row["case"] in cases]
            row["peers"] = [time_peer(options, peer, row) for peer in peers]
    return report


def cell(row: Row, key: str, unit: float = 1) -> str:
    return f"{'-' if row.get(key) is None else format(row[key] / unit, '.4g'):>10}"


def print_table(rows: list[Row]) -> None:
    """A ratio is the peer's time over ours."""
    titles = ["kernels s", "ratio", "process s", "ratio", "GPU MiB", "host MiB"]
    print(f"{'case':17}{'program':16}" + "".join(f"{title:>10}" for title in titles))
    for row in rows:
        for name, figures in [(f"unsweep {row['path']}", row), *((peer["peer"], peer) for peer in row["peers"])]:
            cells = [cell(figures, key) for key in ("kernel_s", "kernel_ratio", "process_s", "process_ratio")]
            cells += [cell(figures, key, 2**20) for key in ("gpu_bytes", "host_bytes")]
            print(f"{row['case']:17}{name:16}" + ("    failed" if "failure" in figures else "".join(cells)))


def main() -> int:
    options = arguments()
    reports = [run_workload(options, workload) for workload in options.workloads]
    whole = reports[0] | {key: [item for report in reports for item in report[key]] for key in ("cases", "failed")}
    if options.json:
        print(json.dumps(whole, indent=2))
    else:
        print_table(whole["cases"])
    return int(bool(whole["failed"]) or any("failure" in peer for row in whole["cases"] for peer in row["peers"]))


if __name__ == "__main__":
    sys.exit(main())
