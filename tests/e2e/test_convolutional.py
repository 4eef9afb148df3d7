"""--convolutional in encode, decode, ber and bench."""

import json

import numpy as np
import pytest

CODE = ("--code", "wifi-648-1/2", "--convolutional")
MESSAGE_BITS, SENT_BITS = 324, 648
TAIL_FRAMES = 2

# Every block of a 3 by 6 base matrix is filled, so two of its checks are redundant until it is unwrapped.
REGULAR_MATRIX = "0 0 0 0 0 0\n0 1 2 3 4 5\n0 3 7 12 20 30\n"


def random_messages(n_frames, n_bits):
    return np.packbits(np.random.RandomState(1).randint(2, size=(n_frames, n_bits)), axis=1).tobytes()


def noisy_llr(sent, n_bits, sigma=0.7):
    bits = np.unpackbits(np.frombuffer(sent, np.uint8).reshape(-1, (n_bits + 7) // 8), axis=1, count=n_bits)
    received = 1 - 2.0 * bits + np.random.RandomState(2).normal(scale=sigma, size=bits.shape)
    return (2 * received / sigma**2).astype("<f4")


def pipe(qcrx, *arguments, data, status=0):
    return qcrx.run(*arguments, "--input", "-", "--output", "-", input=data, status=status)


@pytest.mark.smoke
@pytest.mark.parametrize("n_frames", [0, 1, 30])
def test_a_stream_comes_back_whole(qcrx, tmp_path, n_frames):
    messages = random_messages(n_frames, MESSAGE_BITS)
    sent = pipe(qcrx, "encode", *CODE, data=messages).stdout
    assert len(sent) == (n_frames and n_frames + TAIL_FRAMES) * SENT_BITS // 8

    summary = tmp_path / "summary.json"
    llr = noisy_llr(sent, SENT_BITS).tobytes()
    result = pipe(qcrx, "decode", *CODE, "--iterations", 12, "--summary", summary, data=llr)
    assert result.stdout == messages
    assert "tail" not in result.stderr
    counts = json.loads(summary.read_text())
    assert (counts["frames"], counts["frames_failed"]) == (n_frames, 0)


def test_a_matrix_with_redundant_checks_keeps_its_design_rate(qcrx, tmp_path):
    z = 53
    (tmp_path / "regular.txt").write_text(REGULAR_MATRIX)
    code = ("--code", tmp_path / "regular.txt", "--lifting", z, "--convolutional")
    messages = random_messages(20, 3 * z)
    sent = pipe(qcrx, "encode", *code, data=messages).stdout
    assert pipe(qcrx, "decode", *code, data=noisy_llr(sent, 6 * z, 0.6).tobytes()).stdout == messages


@pytest.mark.parametrize(("extra_llrs", "status", "words"), [(0, 0, "without its tail"), (100, 2, "inside")])
def test_a_stream_cut_short_loses_no_frame(qcrx, extra_llrs, status, words):
    n_kept, message_bytes = 10, (MESSAGE_BITS + 7) // 8
    messages = random_messages(20, MESSAGE_BITS)
    llr = noisy_llr(pipe(qcrx, "encode", *CODE, data=messages).stdout, SENT_BITS).ravel()
    result = pipe(qcrx, "decode", *CODE, data=llr[:n_kept * SENT_BITS + extra_llrs].tobytes(), status=status)
    assert words in result.stderr
    assert len(result.stdout) == n_kept * message_bytes
    assert result.stdout[:-message_bytes] == messages[:(n_kept - 1) * message_bytes]


@pytest.mark.parametrize(("code", "message_bits", "sent_bits", "sigma", "share_of_ones"), [
    ("nr-bg2-2", 20, 100, 1.26, 0.5),  # So few bits that data can pass for zeros.
    ("wifi-648-1/2", MESSAGE_BITS, SENT_BITS, 0.7, 0.02),  # Data that is nearly all zeros.
])
def test_a_wrong_number_of_frames_is_never_silent(qcrx, code, message_bits, sent_bits, sigma, share_of_ones):
    n_messages, options = 12, ("--code", code, "--convolutional")
    messages = np.packbits(np.random.RandomState(3).rand(n_messages, message_bits) < share_of_ones, axis=1)
    llr = noisy_llr(pipe(qcrx, "encode", *options, data=messages.tobytes()).stdout, sent_bits, sigma)
    for n_kept in range(1, len(llr) + 1):
        result = pipe(qcrx, "decode", *options, "--iterations", 12, data=llr[:n_kept].tobytes())
        is_whole = len(result.stdout) == min(n_kept, n_messages) * messages.shape[1]
        assert is_whole or "tail" in result.stderr, n_kept


def test_a_stream_whose_message_bits_are_all_punctured_comes_back_whole(qcrx):
    code = ("--code", "nr-bg2-16", "--k-info", 32, "--n-sent", 400, "--convolutional")
    messages = random_messages(5, 32)
    sent = pipe(qcrx, "encode", *code, data=messages).stdout
    assert pipe(qcrx, "decode", *code, data=noisy_llr(sent, 400).tobytes()).stdout == messages


def test_messages_before_a_fault_still_get_their_tail(qcrx):
    messages = random_messages(3, MESSAGE_BITS)
    cut_short = pipe(qcrx, "encode", *CODE, data=messages + b"x", status=2)
    assert cut_short.stdout == pipe(qcrx, "encode", *CODE, data=messages).stdout


def test_unwrapping_gains_over_the_block_code(qcrx):
    sweep = ("--ebn0", 1.75, "--iterations", 20, "--algorithm", "min-sum", "--max-frames", 2000, "--frame-errors", 0)
    [block] = qcrx.json("ber", *CODE[:2], *sweep, "--json")
    [stream] = qcrx.json("ber", *CODE, *sweep, "--json")
    assert stream["frames"] == 2000
    assert stream["ber"] < block["ber"] / 10


def test_ber_does_not_depend_on_threads(qcrx):
    sweep = ("--ebn0", 1, "--iterations", 5, "--max-frames", 600, "--frame-errors", 0, "--backend", "cpu", "--json")
    one, three = (qcrx.json("ber", *CODE, *sweep, "--threads", n) for n in (1, 3))
    assert one == three
    assert one[0]["bit_errors"] > 0


def test_bench_reports_speed_and_delay(qcrx):
    [result] = qcrx.json("bench", *CODE, "--batch", 3, "--seconds", 0.001, "--json")
    assert (result["batch"], result["delay_bits"]) == (3, 11 * SENT_BITS)
    assert result["info_gbps"] > 0
    assert result["fer"] < 1e-3


def test_what_does_not_apply_is_refused(qcrx):
    assert "layered" in qcrx.error("ber", *CODE, "--ebn0", 2, "--schedule", "flooding")
    assert "--sweep" in qcrx.error("bench", *CODE, "--sweep", "batch")
