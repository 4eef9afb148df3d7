"""What someone at a terminal meets: a second Ctrl-C, a recording played in real time, and binary output."""

import json
import os
import pty
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from rx_helpers import PATIENCE_S, Vector, read_exactly, status_when

QPSK = Vector("dvbs2/qpsk-1_2")


def wait_until_blocked(process):
    """Until its main thread has been asleep at several looks in a row."""
    stat, n_asleep = Path(f"/proc/{process.pid}/stat"), 0
    for _ in range(50 * PATIENCE_S):
        n_asleep = n_asleep + 1 if stat.read_text().rpartition(")")[2].split()[0] == "S" else 0
        if n_asleep == 5:
            return
        time.sleep(0.02)
    raise AssertionError("it never blocked")


def interrupt_until_it_ends(process, number=signal.SIGINT):
    for _ in range(10 * PATIENCE_S):
        process.send_signal(number)
        try:
            return process.wait(0.1)
        except subprocess.TimeoutExpired:
            continue
    raise AssertionError("it never ended")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_abandons_the_receivers_queue(qcrx, tmp_path, number):
    """Its frames would take hours."""
    player = qcrx.start("play", QPSK.meta, "--loop", 0, "--output", "-")
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, "--output", os.devnull, "--status", "-", "--backend", "cpu",
                    "--iterations", 10_000, "--no-early-stop", "--threads", 1, "--summary", tmp_path / "summary.json",
                    stdin=player.stdout)
    status_when(rx.stdout, lambda s: s["sample_queue_fill"] == 1)
    assert interrupt_until_it_ends(rx, number) == 0
    assert re.search(rb"abandoned [1-9]\d* frames and [1-9]\d* samples", rx.stderr.read())
    assert json.loads((tmp_path / "summary.json").read_text())["samples"] > 0


def test_a_second_signal_does_not_wait_for_a_slow_consumer(qcrx, free_port):
    zmq = pytest.importorskip("zmq")
    address = f"127.0.0.1:{free_port()}"
    process = qcrx.start("tx", "--frames", 0, "--output", f"zmq+push://{address}")
    with zmq.Context() as context, context.socket(zmq.PULL) as consumer:
        consumer.rcvhwm = 1
        consumer.connect(f"tcp://{address}")
        assert b"waiting for the consumer" in process.stderr.readline()
        for _ in range(40):  # So that it has not been stalled for long when the signals come.
            consumer.recv()
        wait_until_blocked(process)  # So that it has filled its queue again.
        assert interrupt_until_it_ends(process) == 0
    assert re.search(rb"abandoned \d+ bytes|queued messages never reached", process.stderr.read())


def test_a_second_signal_ends_a_computation(qcrx, tmp_path):
    process = qcrx.start("decode", "--code", "dvbs2-64800-1/2", "--format", "i8", "--input", "-", "--output", "-",
                         "--backend", "cpu", "--iterations", 10_000, "--algorithm", "spa", "--threads", 1,
                         stdin=subprocess.PIPE)
    process.stdin.write(random.Random(1).randbytes(4 * 64_800))  # More than a pipe holds.
    process.stdin.flush()
    assert interrupt_until_it_ends(process) == 0
    assert b"abandoned the work in hand" in process.stderr.read()


@pytest.mark.parametrize("from_ini", [False, True])
def test_realtime_takes_as_long_as_the_recording(qcrx, tmp_path, from_ini):
    (tmp_path / "a.ini").write_text("[rx]\nrealtime = true\n")
    rate_hz = len(QPSK.samples) // 2  # A second's worth.
    started = time.monotonic()
    result = qcrx.run("rx", "--input", "-", "--format", "ci8", "--sample-rate", rate_hz, "--output", "-",
                      *(["-c", tmp_path / "a.ini"] if from_ini else ["--realtime"]), input=QPSK.samples)
    assert result.stdout == QPSK.expected and time.monotonic() - started >= 1


def test_realtime_says_that_it_cannot_pace_a_sender(qcrx, tmp_path):
    rx = qcrx.start("rx", "--input", f"zmq+pull:ipc://{tmp_path}/socket", *QPSK.flags, "--output", "-", "--realtime")
    assert any(b"--realtime does nothing" in line for line in rx.stderr)


@pytest.fixture
def terminal():
    screen, device = pty.openpty()
    with open(screen, "rb", buffering=0) as screen_file, open(device, "wb") as device_file:
        yield screen_file, device_file


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
@pytest.mark.parametrize("command", [
    ["rx", "--input", QPSK.meta, "--output"],
    ["play", QPSK.meta, "--output"],
    ["tx", "--output"],
    ["tx", "--output", os.devnull, "--sent"],
    ["encode", "--code", "wifi-648-1/2", "--input", "-", "--output"],
    ["decode", "--code", "wifi-648-1/2", "--input", "-", "--output"],
], ids=lambda command: command[0])
def test_binary_output_to_a_terminal_is_refused(qcrx, terminal, command, name):
    assert "is a terminal" in qcrx.error(*command, name, stdout=terminal[1])


@pytest.mark.parametrize("command", [
    ["rx", "--input", QPSK.meta, "--summary"],
    ["rx", "--input", QPSK.meta, "--status"],
    ["decode", "--code", "wifi-648-1/2", "--input", "-", "--summary"],
], ids=lambda command: command[0])
def test_reports_may_go_to_a_terminal(qcrx, terminal, command):
    qcrx.run(*command, "-", "--output", os.devnull, stdout=terminal[1])
    assert read_exactly(terminal[0], 1) == b"{"


def test_a_serial_port_is_not_taken_for_the_users_terminal(qcrx, terminal):
    qcrx.run("play", "-", "--output", os.ttyname(terminal[1].fileno()), input=b"12345678")
    assert read_exactly(terminal[0], 8) == b"12345678"
