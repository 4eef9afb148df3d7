"""Fixtures shared by the end-to-end tests."""

import faulthandler
import functools
import json
import os
import shlex
import socket
import subprocess
import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tests" / "tools"
TIMEOUT_S = 300  # Only against a hang: no test depends on speed.


class Program:
    """A program under test. What `start` leaves running is killed after the test."""

    def __init__(self, *command):
        self.command = [str(word) for word in command]
        self.started = []

    def run(self, *arguments, status=0, **options):
        """Run to the end and check the exit status. stdout is bytes and stderr is text."""
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([*self.command, *map(str, arguments)], stderr=subprocess.PIPE,
                                timeout=TIMEOUT_S, check=False, **options)
        result.stderr = result.stderr.decode(errors="replace")
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        """The objects that a run prints, one a line."""
        return [json.loads(line) for line in self.run(*arguments, **options).stdout.splitlines()]

    def error(self, *arguments, status=2, **options):
        """The one line with which a run fails."""
        lines = self.run(*arguments, status=status, **options).stderr.splitlines()
        assert len(lines) == 1, lines
        return lines[0]

    def start(self, *arguments, **options):
        """A Popen in the background, with stdout and stderr piped as bytes."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(subprocess.Popen([*self.command, *map(str, arguments)], **streams | options))
        return self.started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with process:
                process.kill()


@dataclass(frozen=True)
class Signal:
    """A recording from GNU Radio's transmitter. Tests share it, so they must not change it."""

    meta: Path
    data: Path
    ts: Path


@functools.cache
def load_tool(name):
    loader = SourceFileLoader(name.replace("-", "_"), str(TOOLS / name))
    module = sys.modules[loader.name] = module_from_spec(spec_from_loader(loader.name, loader))
    loader.exec_module(module)
    return module


@pytest.fixture(autouse=True)
def never_hangs():
    """Ends the run if a test blocks, even inside a library."""
    faulthandler.dump_traceback_later(3 * TIMEOUT_S, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture
def qcrx():
    """$QCRX, which may start with an emulator, or else build/qcrx."""
    command = shlex.split(os.environ["QCRX"]) if "QCRX" in os.environ else [ROOT / "build" / "qcrx"]
    with Program(*(os.path.abspath(word) if os.path.exists(word) else word for word in command)) as program:
        yield program


@pytest.fixture(scope="session")
def gnuradio():
    return pytest.importorskip("gnuradio.gr", reason="GNU Radio is not installed")


@pytest.fixture(scope="session")
def dvbs2_signal(gnuradio):
    """tests/tools/dvbs2-signal as a module."""
    return load_tool("dvbs2-signal")


@pytest.fixture(scope="session")
def dvbs2_channel():
    """tests/tools/dvbs2-channel as a module."""
    return load_tool("dvbs2-channel")


@pytest.fixture(scope="session")
def make_signal(gnuradio, tmp_path_factory):
    """make_signal("--modcod", "qpsk-1/2", ...) runs dvbs2-signal once for each set of options."""
    made = {}

    def make(*arguments):
        key = tuple(map(str, arguments))
        if key not in made:
            name = tmp_path_factory.mktemp("signal") / "signal"
            Program(TOOLS / "dvbs2-signal").run(name, *key)
            made[key] = Signal(*(name.with_suffix(end) for end in (".sigmf-meta", ".sigmf-data", ".ts")))
        return made[key]

    return make


@pytest.fixture
def zmq_play(gnuradio):
    """zmq_play(signal, *options) starts GNU Radio's ZeroMQ sink; returns the process and HOST:PORT."""
    with Program(TOOLS / "zmq-play") as program:
        def play(signal, *options):
            process = program.start(signal.meta, *options)
            return process, process.stdout.readline().decode().strip().removeprefix("tcp://")

        yield play


@pytest.fixture(scope="session")
def ts_score():
    """ts_score(sent, received) compares two transport stream files; see tests/tools/ts-score."""
    return lambda sent, received: Program(TOOLS / "ts-score").json(sent, received)[0]


@pytest.fixture(scope="session")
def free_port():
    """free_port() is a loopback port that nothing uses."""
    def find(kind=socket.SOCK_STREAM):
        with socket.socket(type=kind) as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference files."""
    if not os.environ.get("QCRX_REFERENCE"):
        pytest.skip("QCRX_REFERENCE is not set")
    return Path(os.environ["QCRX_REFERENCE"]).resolve()


@dataclass(frozen=True)
class Reception:
    score: dict
    summary: dict
    messages: str

    @property
    def lost(self):
        """Packets."""
        return self.score["sent"] - self.score["correct"]

    @property
    def is_whole(self):
        return self.score["correct"] == self.score["received"] == self.score["sent"] and not self.score["out_of_order"]


@pytest.fixture
def receive(qcrx, ts_score, tmp_path):
    """receive(signal, *options) tells `qcrx rx` nothing but the samples' format and rate, and scores it.

    With `samples`, a numpy array, it receives those in place of the signal's own.
    """
    def run(signal, *options, samples=None):
        recording = json.loads(signal.meta.read_text())["global"]
        data = signal.data.read_bytes() if samples is None else samples.astype("<c8").tobytes()
        sample_format = recording["core:datatype"].removesuffix("_le") if samples is None else "cf32"
        output, summary = tmp_path / "received.ts", tmp_path / "summary.json"
        result = qcrx.run("rx", "--input", "-", "--format", sample_format, "--output", output, "--summary", summary,
                          "--sample-rate", recording["core:sample_rate"], *options, input=data)
        return Reception(ts_score(signal.ts, output), json.loads(summary.read_text()), result.stderr)

    return run


@pytest.fixture
def receive_through(qcrx, gnuradio, dvbs2_channel, ts_score, tmp_path):
    """receive_through("8psk-3/4:short", "echo:-10:1.5", over_ideal_db, *options) is a Reception of dvbs2-channel's
    signal. A test's calls that differ only in level or options share one recording."""
    @functools.cache
    def record(mode, channel, frames, seed):
        return dvbs2_channel.Recording(tmp_path, mode, channel, frames, seed)

    def run(mode, channel, over_ideal_db, *options, frames=8, seed=1):
        recording = record(mode, channel, frames, seed)
        samples = recording.samples(dvbs2_channel.ideal_esn0_db(mode) + over_ideal_db)
        sent, output, summary = tmp_path / "sent.ts", tmp_path / "received.ts", tmp_path / "summary.json"
        sent.write_bytes(recording.sent)
        result = qcrx.run("rx", "--input", "-", "--output", output, "--summary", summary,
                          "--sample-rate", recording.sample_rate_hz, *options, input=samples.tobytes())
        return Reception(ts_score(sent, output), json.loads(summary.read_text()), result.stderr)

    return run
