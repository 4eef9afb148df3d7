"""DVB-S2X among DVB-S2: every MODCOD, reserved frames and the low roll-offs, with no option given."""

import json
import random

import pytest

np = pytest.importorskip("numpy")

RESERVED = [128, 130, 176, 177, 188, 189, 192, 193, 196, 197, *range(250, 256)]
OFFSETS = ("--cfo", 0.05, "--sco", 20)


@pytest.fixture
def send(qcrx, tmp_path):
    """send(modes, *options) is one frame of each, as samples, and the packets in them."""
    def run(modes, *options):
        sent = tmp_path / "sent.ts"
        samples = qcrx.run("tx", "--output", "-", "--sent", sent, "--modcod", ",".join(modes), "--frames", len(modes),
                           *OFFSETS, *options).stdout
        return np.frombuffer(samples, np.complex64), sent.read_bytes()

    return run


@pytest.fixture
def hear(qcrx, tmp_path):
    """hear(samples, *options) is the packets, the summary and the messages."""
    def run(samples, *options):
        summary = tmp_path / "summary.json"
        result = qcrx.run("rx", "--input", "-", "--output", "-", "--sample-rate", "2M", "--summary", summary, *options,
                          input=samples.tobytes())
        return result.stdout, json.loads(summary.read_text()), result.stderr

    return run


@pytest.mark.parametrize(("pilots", "frontend", "inverted"), [(True, "liquid", False), (False, "fast", True)])
def test_every_mode_arrives_among_the_others(send, hear, dvbs2_signal, pilots, frontend, inverted):
    data = [f"{mode.constellation}-{mode.rate}:{mode.frame}" for mode in dvbs2_signal.all_modes()
            if mode.rate not in dvbs2_signal.S2_RATES.get(mode.constellation, ()) and not mode.vlsnr_symbols]
    assert len(data) == 55
    data += ["qpsk-1/4:short", "8psk-3/5:short", "16apsk-2/3", "32apsk-9/10"]
    reserved = RESERVED[pilots::2]
    modes = [*data, "dummy", "dummy", *(f"reserved-{pls}" for pls in reserved)]
    random.Random(pilots).shuffle(modes)
    samples, sent = send(modes, f"--pilots={pilots}", "--esn0", 24)
    packets, summary, messages = hear(samples.conj() if inverted else samples, "--frontend", frontend)
    assert packets == sent
    assert [summary[key] for key in ("frames", "frames_failed", "frames_reserved", "sync_losses", "inverted")] == [
        len(data), 0, len(reserved), 0, inverted]
    assert all(messages.count(f"PLS {pls}, which DVB-S2X reserves") == 1 for pls in reserved)


def test_the_weakest_frames_keep_their_lock_between_reserved_ones(send, hear):
    modes = ["qpsk-1/4:short", "reserved-255", "qpsk-11/45", "reserved-254"]
    samples, sent = send(4 * modes, "--pilots", "--esn0=-1.9")
    packets, summary, _ = hear(samples)
    assert packets == sent
    assert (summary["frames_reserved"], summary["sync_losses"]) == (8, 0)


@pytest.mark.smoke
def test_a_carrier_of_reserved_frames_says_so(send, hear):
    samples, _ = send(["reserved-255"] * 4 + ["qpsk-1/2:short"], "--esn0", 8)
    packets, summary, messages = hear(samples[:2 * (4 * 6714 + 60)], "--symbol-rate", "1M")
    assert (packets, summary["frames"], summary["frames_reserved"]) == (b"", 0, 4)
    assert summary["fault"] == "reserved_frames" and "modes that the standard reserves" in messages


@pytest.mark.parametrize(("rolloff", "code"), [(0.15, 0), (0.1, 1), (0.05, 2)])
def test_a_low_rolloff_is_signalled_and_found(send, hear, rolloff, code):
    samples, _ = send(["16apsk-26/45:short", "dummy"] * 12, "--pilots", "--rolloff", rolloff, "--esn0", 10)
    frames, summary, _ = hear(samples, "--payload", "bbframe")
    assert summary["rolloff"] == rolloff
    assert [first_byte & 3 for first_byte in frames[::9192 // 8]] == [3, code] * 6
