"""The qcrx command of the Python package, with the radio libraries and without them."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import qcrx

PACKAGE = Path(qcrx.__file__).parent
LOAD_RECEIVER = "import qcrx; qcrx.Code('wifi-648-1/2'); qcrx._install.load_receiver()"


class Installation:
    """A copy of the package, to take parts from."""

    def __init__(self, folder):
        shutil.copytree(PACKAGE, folder / "qcrx")
        shutil.copy(PACKAGE.parent / "_qcrx_launcher.py", folder)
        self.libraries = folder / "qcrx" / "lib"
        self.environment = os.environ | {"PYTHONPATH": str(folder)}

    def build_without(self, libraries, *files):
        (self.libraries / "missing.txt").write_text("\n".join(libraries))
        for name in files:
            (self.libraries / name).unlink()
        return self

    def move_to_machine_without(self, *libraries):
        """Makes the binaries ask the loader for versions that do not exist."""
        for name in ("qcrx", "libqcrx-python-receiver.so"):
            data = (self.libraries / name).read_bytes()
            for library in libraries:
                data = re.sub(rb"(?<=%b\.so\.)\d" % library.encode(), b"X", data)
            (self.libraries / name).write_bytes(data)
        return self

    def python(self, *arguments, **options):
        return subprocess.run([sys.executable, *arguments], env=self.environment, capture_output=True, timeout=60,
                              check=False, **options)

    def qcrx(self, *arguments, **options):
        return self.python("-c", "from _qcrx_launcher import main; main()", *arguments, **options)


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path / "site")


@pytest.fixture
def bare(tmp_path):
    return Installation(tmp_path / "bare").build_without(["libliquid", "libzmq"], "qcrx", "libqcrx-python-receiver.so")


def test_the_module_runs_the_whole_program(installation, root):
    result = installation.python("-m", "qcrx", "replay", root / "testvectors" / "dvbs2" / "qpsk-1_2.ini")
    assert result.returncode == 0, result.stderr


def test_a_failure_keeps_its_status_and_its_one_line(installation):
    result = installation.qcrx("decoed")
    assert (result.returncode, result.stderr) == (2, b"qcrx: unknown command 'decoed'; did you mean 'decode'?\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program(installation, stop):
    command = [sys.executable, "-m", "qcrx", "tx", "--modcod", "qpsk-1/2", "--frames", "0", "--output", "-"]
    with subprocess.Popen(command, env=installation.environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        assert Path(f"/proc/{process.pid}/exe").resolve() == installation.libraries / "qcrx"
        process.send_signal(stop)
        process.communicate(timeout=60)
    assert process.returncode == 0


def test_both_programs_print_the_same(installation, bare, tmp_path):
    odd_name = os.fsencode(tmp_path) + '/"é\\\t\x01😀'.encode()
    for name in (odd_name + b".alist", odd_name + b"\xed\xa0\x80.alist"):
        Path(os.fsdecode(name)).write_bytes(bare.qcrx("code", "export", "wifi-648-1/2").stdout)
        whole, small = (each.qcrx("code", "info", name, "--json") for each in (installation, bare))
        assert small.stdout == whole.stdout != b""

    llr = np.random.default_rng(1).normal(2.5, 2, 5 * 648).astype("<f4").tobytes()
    decode = ["decode", "--code", "wifi-648-1/2", "--input", "-", "--output", tmp_path / "bits", "--summary", "-"]
    ber = ["ber", "--code", "wifi-648-1/2", "--ebn0", "1e-7:2.5:2", "--max-frames", "64", "--json"]
    for command in (decode, ber):
        whole, small = (re.sub(rb'("\w*(seconds|bps|per_s)": )[^,}]+', rb"\1", each.qcrx(*command, input=llr).stdout)
                        for each in (installation, bare))
        assert small == whole != b""


@pytest.mark.parametrize("command", [["rx", "--input", "a.cf32"], ["help", "scan"], ["bench", "--receiver"]])
def test_a_command_says_what_the_build_lacked(bare, command):
    result = bare.qcrx(*command)
    assert result.returncode == 1
    assert b"built without liquid-dsp and ZeroMQ; " in result.stderr
    assert b"apt install libliquid-dev libzmq3-dev'" in result.stderr


def test_the_receiver_says_what_the_build_lacked(bare):
    assert b"ReceiverMissingError: the receiver is not available: qcrx was built without liquid-dsp;" in (
        bare.python("-c", LOAD_RECEIVER).stderr)


def test_a_moved_wheel_says_what_the_machine_lacks(installation):
    installation.move_to_machine_without("libliquid", "libarchive")
    assert installation.qcrx("code", "list").returncode == 0
    assert b"rx is not available: it needs liquid-dsp and libarchive (not found: " in installation.qcrx("rx").stderr
    assert re.search(rb"ReceiverMissingError: .*libliquid\.so\.X", installation.python("-c", LOAD_RECEIVER).stderr)


def test_the_receiver_needs_none_of_the_programs_libraries(installation):
    installation.move_to_machine_without("libzmq")
    assert installation.python("-c", LOAD_RECEIVER).returncode == 0
    assert b"it needs ZeroMQ (" in installation.qcrx("rx").stderr
