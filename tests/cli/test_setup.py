"""scripts/setup.sh, with stand-ins for the system's tools, so that nothing is really installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

SETUP = Path(__file__).parents[2] / "scripts" / "setup.sh"


@pytest.fixture
def setup(tmp_path):
    """Runs `setup.sh build` where only the libraries named are missing. Gives the result and apt-get's calls."""

    def run(missing, uid, **env):
        log = tmp_path / "apt.log"
        log.touch()
        tools = {
            "pkg-config": f"case $2 in {missing}) exit 1; esac",
            "apt-get": f'echo "$@" >>"{log}"',
            "id": f"echo {uid}",
            "sudo": "exit 1",
            "cc": "",
            "c++": "",
            "cmake": "",
        }
        for name, body in tools.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "env").symlink_to(shutil.which("env"))
        result = subprocess.run([SETUP, "build"], env={"PATH": str(tmp_path), **env}, capture_output=True, text=True)
        return result, log.read_text()

    return run


def test_does_nothing_when_all_is_there(setup):
    result, calls = setup("nothing", uid=0)
    assert (result.returncode, result.stderr, calls) == (0, "", "")


def test_root_installs_only_what_is_missing(setup):
    result, calls = setup("erfa|hdf5", uid=0)
    assert result.returncode == 0
    assert calls.endswith("--no-install-recommends libhdf5-dev liberfa-dev\n")


@pytest.mark.parametrize(("uid", "env"), [(1000, {}), (0, {"INSTALL_MISSING": "no"})])
def test_prints_the_command_where_it_may_not_install(setup, uid, env):
    result, calls = setup("erfa", uid, **env)
    assert (result.returncode, calls) == (1, "")
    assert "apt-get install -y --no-install-recommends liberfa-dev'" in result.stderr
    assert ("sudo " in result.stderr) == (uid != 0)
