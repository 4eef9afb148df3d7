"""qcrx rx as a program: its options, reports and ways of ending."""

import json
import os
import pty
import shlex
import signal
import subprocess

import pytest
from rx_helpers import Vector, read_exactly, statuses, wait_for

REQUIRED_KEYS = {"backend", "frontend", "locked", "samples", "samples_dropped", "sync_losses", "frames",
                 "frames_failed", "packets", "esn0_db", "cfo_hz", "symbol_rate_hz", "iterations_mean", "seconds"}
QPSK = Vector("dvbs2/qpsk-1_2")


def test_the_gpu_front_end_receives_or_says_why_not(qcrx, tmp_path):
    command = ("rx", "--input", QPSK.meta, "--output", tmp_path / "out.ts", "--frontend", "gpu")
    if qcrx.run("devices", "--json").stdout:
        [summary] = qcrx.json(*command, "--summary", "-")
        assert summary["frontend"] == "gpu" and (tmp_path / "out.ts").read_bytes() == QPSK.expected
    else:
        assert "--frontend gpu needs a card" in qcrx.run(*command, status=1).stderr


@pytest.mark.smoke
def test_the_summary_tells_the_truth(qcrx, tmp_path):
    [summary] = qcrx.json("rx", "--input", QPSK.meta, "--output", tmp_path / "out.ts", "--summary", "-")
    assert (tmp_path / "out.ts").read_bytes() == QPSK.expected
    assert REQUIRED_KEYS <= summary.keys()
    assert (summary["locked"], summary["frames"], summary["frames_failed"]) == (True, 4, 0)
    assert summary["samples"] == len(QPSK.samples) // 2
    assert summary["packets"] == len(QPSK.expected) // 188
    assert summary["mode"] == "QPSK 1/2 normal pilots"
    assert summary["esn0_db"] == pytest.approx(3, abs=0.3)
    assert summary["cfo_hz"] == pytest.approx(50e3, abs=100)
    assert summary["symbol_rate_hz"] == pytest.approx(1e6, rel=1e-4)


def test_what_is_unknown_is_null(qcrx):
    [summary] = qcrx.json("rx", "--input", "-", "--sample-rate", "2M", "--output", os.devnull, "--summary", "-")
    assert (summary["locked"], summary["samples"], summary["frames"]) == (False, 0, 0)
    assert [summary[key] for key in ("esn0_db", "cfo_hz", "symbol_rate_hz", "iterations_mean")] == [None] * 4


def test_the_output_depends_on_the_input_alone(qcrx, tmp_path):
    """Below one mode's threshold, so that some frames fail."""
    samples = qcrx.run("tx", "--modcod", "qpsk-1/2,qpsk-2/5:pilots,dummy", "--frame", "short", "--frames", 18,
                       "--esn0", 0, "--phase-noise", 0.3, "--cfo", 0.05, "--sco", 20, "--output", "-").stdout

    def receive(*options):
        packets = qcrx.run("rx", "--input", "-", "--sample-rate", "2M", "--symbol-rate", "1M", "--output", "-",
                           "--summary", tmp_path / "summary.json", *options, input=samples).stdout
        summary = json.loads((tmp_path / "summary.json").read_text())
        return packets, {key: value for key, value in summary.items() if key not in ("seconds", "device")}

    alone = receive("--threads", 1, "--deadline", 0)
    assert alone[1]["frames"] > alone[1]["frames_failed"] > 0
    assert receive("--threads", 7, "--deadline", 100) == alone
    assert receive("--threads", 3, "--memory", "8M") == alone
    assert receive("--threads", 3, "--memory", "2.7M") == alone  # The least that 0.1.0 takes.


def test_flags_win_over_the_ini_file_and_that_over_the_recording(qcrx, tmp_path):
    ini = tmp_path / "rx.ini"
    ini.write_text(f"[rx]\ninput = {QPSK.meta}\noutput = -\ngold = 5\n[decoder]\niterations = 10\n")
    assert qcrx.run("rx", "-c", ini).stdout == b""
    assert qcrx.run("rx", "-c", ini, "--gold", 0).stdout == QPSK.expected


@pytest.mark.parametrize(("options", "words"), [
    (["--input", "missing.cf32"], "missing.cf32"),
    (["--input", "-"], "--sample-rate"),
    (["--input", "-", "--sample-rate", "2.4", "--symbol-rate", "1M"], "--sample-rate 2.4 is below"),
    (["--symbol-rate", "3M"], "--symbol-rate 3M"),
    (["--input", "zmq+sub://nowhere"], "zmq+sub://nowhere"),
    (["--memory", "1k"], "give at least"),
    (["--http", "eighty"], "--http eighty"),
    (["--record", "folder/"], "--record"),
    (["--deadline", "soon"], "--deadline"),
])
def test_bad_usage_gets_one_line_and_spares_the_output(qcrx, tmp_path, options, words):
    output = tmp_path / "out.ts"
    output.write_text("precious")
    assert words in qcrx.error("rx", "--input", QPSK.meta, "--output", output, *options, cwd=tmp_path)
    assert output.read_text() == "precious"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_every_frame_received(qcrx, tmp_path, stop):
    summary = tmp_path / "summary.json"
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, "--output", tmp_path / "out.ts", "--summary", summary,
                    "--deadline", 10000, stdin=subprocess.PIPE)
    rx.stdin.write(QPSK.samples)
    rx.stdin.flush()
    wait_for(summary.exists)
    rx.send_signal(stop)
    assert rx.wait() == 0
    assert (tmp_path / "out.ts").read_bytes() == QPSK.expected
    assert json.loads(summary.read_text())["frames"] == 4


def test_idle_exit_counts_only_once_there_has_been_a_sample(qcrx, tmp_path):
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, "--output", tmp_path / "out.ts", "--status", "-",
                    "--idle-exit", 0.5, stdin=subprocess.PIPE)
    first = next(statuses(rx.stdout))  # A second later.
    assert REQUIRED_KEYS <= first.keys() and first["samples"] == 0 and rx.poll() is None
    rx.stdin.write(QPSK.samples)
    rx.stdin.flush()
    assert rx.wait() == 0
    assert (tmp_path / "out.ts").read_bytes() == QPSK.expected


@pytest.mark.parametrize("outputs", [["--output", "-"], ["--output", os.devnull, "--status", "-"]])
def test_a_closed_stdout_ends_an_endless_run_well(qcrx, outputs):
    player = qcrx.start("play", QPSK.meta, "--loop", 0, "--rate", "1M", "--output", "-")
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, *outputs, stdin=player.stdout)
    read_exactly(rx.stdout, 188)
    rx.stdout.close()
    assert rx.wait() == 0


def test_a_terminal_shows_a_status_line(qcrx):
    screen, terminal = pty.openpty()
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, "--output", os.devnull, stdin=subprocess.PIPE,
                    stderr=terminal, env={**os.environ, "TERM": "xterm"})
    shown = bytearray()

    def shows(words):
        shown.extend(os.read(screen, 4096))
        return words in shown

    wait_for(lambda: shows(b"waiting for samples"))
    rx.stdin.write(QPSK.samples)
    rx.stdin.flush()
    wait_for(lambda: shows(b"3 frames, 0 failed"))
    rx.stdin.close()
    assert rx.wait() == 0
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(("modcod", "frame_symbols", "frame_bytes"),
                         [("32apsk-3/4", 3402, 1454), ("qpsk-1/2", 8370, 869)])
def test_packets_need_no_samples_from_beyond_the_promised_delay(qcrx, modcod, frame_symbols, frame_bytes):
    """At 333 kbaud the promise is one frame and 20 ms. Half of those 20 are for the batch and the work."""
    n_frames, lead_in_symbols, spare_symbols = 40, 32, 3330
    rates = ["--sample-rate", "666k", "--symbol-rate", "333k"]
    samples = qcrx.run("tx", *rates, "--modcod", modcod, "--frame", "short", "--pilots", "--frames", n_frames + 3,
                       "--esn0", 16, "--cfo", 0.05, "--output", "-").stdout
    rx = qcrx.start("rx", "--input", "-", *rates, "--output", "-", stdin=subprocess.PIPE)
    n_sent = n_received = 0
    for frame in range(n_frames - 8, n_frames + 1):
        n_allowed = 16 * (lead_in_symbols + (frame + 1) * frame_symbols + spare_symbols)
        rx.stdin.write(samples[n_sent:n_allowed])
        rx.stdin.flush()
        n_due = frame * frame_bytes // 188 * 188
        read_exactly(rx.stdout, n_due - n_received)
        n_sent, n_received = n_allowed, n_due


def test_the_example_configurations_receive(qcrx, root):
    examples = sorted((root / "conf").glob("dvbs2-*.ini"))
    assert examples
    for ini in examples:
        received = qcrx.run("rx", "-c", ini, "--input", QPSK.meta, *QPSK.flags, "--frequency-offset", 0, "--output",
                            "-", "--payload", "ts", "--status", os.devnull, "--http", "127.0.0.1:0")
        assert received.stdout == QPSK.expected, ini


def test_the_demo_passes(qcrx, root):
    demo = subprocess.run([root / "scripts" / "demo"], env={**os.environ, "QCRX": shlex.join(qcrx.command)},
                          stdout=subprocess.PIPE, text=True, check=True, timeout=600)
    assert demo.stdout.count("equals what went in") == 2 and "Decoder:" in demo.stdout
    assert "with a good FCS" in demo.stdout
