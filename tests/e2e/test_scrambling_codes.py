"""Scrambling codes by their root number, and found with none given."""

import json

import numpy as np
import pytest

BARE = ("--sample-rate", "1M", "--symbol-rate", "1M", "--format", "cf32")
DUMMY_SYMBOLS, HEADER_SYMBOLS = 3330, 90


@pytest.fixture
def send(qcrx, tmp_path):
    """send(modcods, frames, *options) gives bare symbols, and the packets in them."""
    def run(modcods, frames, *options):
        symbols = qcrx.run("tx", *BARE, "--output", "-", "--sent", tmp_path / "sent", "--modcod", modcods,
                           "--frames", frames, *options).stdout
        return np.frombuffer(symbols, np.complex64).copy(), (tmp_path / "sent").read_bytes()

    return run


@pytest.fixture
def hear(qcrx, tmp_path):
    """hear(symbols, *options) gives the packets, the summary and the messages."""
    def run(symbols, *options):
        result = qcrx.run("rx", *BARE, "--input", "-", "--output", "-", "--summary", tmp_path / "summary",
                          "--iterations", 5, *options, input=symbols.tobytes())
        return result.stdout, json.loads((tmp_path / "summary").read_text()), result.stderr

    return run


def test_gnu_radios_code_is_found_at_the_threshold(receive, make_signal):
    signal = make_signal("--modcod", "qpsk-1/4", "--frame", "short", "--pilots", "--frames", 6, "--esn0", -2,
                         "--cfo", 0.05, "--sco", 20, "--invert-spectrum", "--gold", 262140)
    for options in (("--gold", "auto"), (), ("--root", 8)):
        got = receive(signal, *options)
        assert got.is_whole, got
        assert (got.summary["gold_code"], got.summary["root_code"]) == (262140, 8)
        assert ("the scrambling code is Gold 262140 (root 8)" in got.messages) == ("--root" not in options)


def test_the_transmitter_takes_a_root(send):
    assert np.array_equal(send("qpsk-1/2:short", 1, "--root", 8)[0], send("qpsk-1/2:short", 1, "--gold", 262140)[0])


@pytest.mark.parametrize(("command", "options", "words"), [
    ("rx", ("--root", 8, "--gold", 5), "--root 8 contradicts --gold 5"),
    ("tx", ("--root", 8, "--gold", 5), "--root 8 contradicts --gold 5"),
    ("rx", ("--root", 0), "262143"),
    ("rx", ("--root", 2), "Gold code 262142"),
    ("tx", ("--gold", "auto"), "only the receiver"),
])
def test_what_names_no_one_code_is_refused(qcrx, command, options, words):
    assert words in qcrx.error(command, *BARE, "--input", "-", "--output", "-", *options)


@pytest.mark.parametrize(("gold", "modcod"), [(0, "qpsk-1/2:short"), (4321, "qpsk-1/2:short:pilots")])
def test_dummies_of_other_symbols_do_not_mislead(send, hear, gold, modcod):
    symbols, sent = send("dummy,dummy," + modcod, 30, "--gold", gold)
    turns = 1j ** np.random.default_rng(1).integers(4, size=DUMMY_SYMBOLS - HEADER_SYMBOLS)
    symbols.reshape(10, -1)[:, :2 * DUMMY_SYMBOLS].reshape(10, 2, -1)[:, :, HEADER_SYMBOLS:] *= turns
    received, summary, messages = hear(symbols, "--gold", "auto")
    assert (received, summary["gold_code"]) == (sent, gold)
    assert "dummy frames show" not in messages


def test_a_carrier_that_shows_no_code_is_told_so(send, hear):
    received, summary, messages = hear(send("qpsk-1/2:short", 6, "--gold", 9)[0], "--gold", "auto")
    assert (received, summary["frames_failed"], summary["gold_code"], summary["root_code"]) == (b"", 6, None, None)
    assert "no pilots or dummy frames show which" in messages


def test_the_wait_for_a_code_ends(send, hear):
    symbols, sent = send("qpsk-1/2:short", 90)
    assert hear(symbols, "--gold", "auto")[0] == sent


def test_a_code_that_changes_under_the_lock_is_followed(send, hear):
    before, after = send("qpsk-1/2:short:pilots", 3, "--gold", 5), send("qpsk-1/2:short:pilots", 130, "--gold", 6)
    received, summary, _ = hear(np.concatenate([before[0], after[0]]))
    assert (summary["sync_losses"], summary["gold_code"]) == (0, 6)
    assert received.startswith(before[1]) and received.endswith(after[1][-30 * 188:])
