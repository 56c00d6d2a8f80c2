"""Turns what `unsweep memory` planned for a beam into what its job asks for."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]

MIB = 1 << 20
PROGRAM_MIB = 512  # libraries, candidates and the report, which no plan counts
CONTEXT_MIB = 1024  # the CUDA context and cuFFT's code, on the GPU and again on the host


@dataclass(frozen=True)
class Request:
    limit_mib: int  # for --memory-limit
    host_mib: int
    gres: str


def mebibytes(size: str | int) -> int:
    match = re.fullmatch(r"([\d.]+) ?([MGT])(i?B)?", str(size), re.IGNORECASE)
    if not match:
        raise ValueError(f"{size!r} is not a size such as 512M or 8G")
    return int(float(match[1]) * 1024 ** "MGT".index(match[2].upper()))


def uses_gpu(config: Config) -> bool:
    return bool(config["gpus"] or config["slurm_gpus"])


def arena_by_gres(config: Config) -> dict[str, int]:
    return {gres: mebibytes(size) - CONTEXT_MIB for gres, size in config["slurm_gpus"].items()}


def planning_limit(config: Config) -> int:
    """The configured limit, or less if no GPU of the cluster could hold that much."""
    limit = mebibytes(config["memory_limit"])
    return min(limit, max(arena_by_gres(config).values(), default=limit))


def request(plan_file: str | Path, config: Config) -> Request:
    plan = json.loads(Path(plan_file).read_text())
    if "error" in plan:
        return Request(0, PROGRAM_MIB, "none")
    arena = min(math.ceil(plan["total_bytes"] / MIB), planning_limit(config))
    # The plan describes a GPU, and was perhaps only estimated, so leave the search some room.
    limit = min(arena + arena // 4 + 64, planning_limit(config))
    host = PROGRAM_MIB + math.ceil(plan["host_bytes"] / MIB) + (CONTEXT_MIB if uses_gpu(config) else limit)
    fitting = [(room, gres) for gres, room in arena_by_gres(config).items() if room >= arena]
    if not fitting:
        return Request(limit, host, "none")
    room, gres = min(fitting)
    return Request(min(limit, room), host, f"{gres}:1")
