"""DVB-S2 from bare samples: made by GNU Radio, captured by a radio, or computed by MATLAB."""

import json

import pytest

np = pytest.importorskip("numpy")

SHORT_QPSK = ("--modcod", "qpsk-1/2", "--frame", "short", "--pilots", "--esn0", 3)


@pytest.mark.parametrize(("sps", "rolloff", "cfo"), [(1.25, 0.05, 0.08), (3.7, 0.35, -0.25), (64, 0.15, 0.25)])
def test_finds_rate_rolloff_and_frequency(receive, make_signal, sps, rolloff, cfo):
    signal = make_signal(*SHORT_QPSK, "--frames", 4, "--sps", sps, "--rolloff", rolloff, f"--cfo={cfo}")
    for frontend in ("liquid", "fast"):
        got = receive(signal, "--frontend", frontend)
        assert got.is_whole, got
        assert got.summary["frontend"] == frontend
        assert got.summary["rolloff"] == rolloff
        assert got.summary["symbol_rate_hz"] == pytest.approx(2e6 / sps, rel=1e-5)
        assert got.summary["cfo_hz"] == pytest.approx(cfo * 2e6 / sps, rel=1e-3)


def test_inverted_spectrum_and_gold_code(receive, make_signal):
    signal = make_signal(*SHORT_QPSK, "--frames", 6, "--cfo", 0.1, "--invert-spectrum", "--gold", 131070)
    got = receive(signal, "--gold", 131070)
    assert got.is_whole, got
    assert got.summary["inverted"]
    assert got.summary["cfo_hz"] == pytest.approx(-100e3, abs=50)

    got = receive(signal, "--gold", 0)
    assert (got.summary["frames_failed"], got.summary["packets"]) == (6, 0)
    assert "--gold" in got.messages


def test_frequency_offset_picks_one_carrier_of_a_wide_capture(receive, make_signal):
    sample_rate_hz = 8e6
    carriers = {-2.6e6: (8, 1), -1.4e6: (8, 2), 1.5e6: (4, 3)}
    signals = {place: make_signal(*SHORT_QPSK[:-1], 12, "--sample-rate", sample_rate_hz, "--sps", sps, "--seed", seed,
                                  "--frames", 32 // sps, f"--cfo={place * sps / sample_rate_hz}")
               for place, (sps, seed) in carriers.items()}
    parts = [np.fromfile(signal.data, np.complex64) for signal in signals.values()]
    capture = sum(np.pad(part, (0, max(map(len, parts)) - len(part))) for part in parts)
    for place, signal in signals.items():
        got = receive(signal, f"--frequency-offset={place + 100e3}", samples=capture)
        assert got.is_whole, got

    got = receive(signals[1.5e6], samples=capture)
    assert not got.summary["locked"]
    assert "try --frequency-offset" in got.messages


def test_noise_gives_no_lock(receive, make_signal):
    noise = np.random.default_rng(1).standard_normal(2 * 3_000_000, np.float32).view(np.complex64)
    for options in ([], ["--symbol-rate", "1M"], ["--symbol-rate", "2M"]):
        got = receive(make_signal(*SHORT_QPSK, "--frames", 1), *options, samples=noise)
        assert (got.summary["locked"], got.summary["frames"], got.score["received"]) == (False, 0, 0)
        assert got.messages.count("no lock") == 1


@pytest.mark.smoke
def test_the_mode_changes_on_every_frame(receive, make_signal):
    modes = "qpsk-1/4:short,dummy,8psk-3/5:pilots,16apsk-3/4:short:pilots,dummy,32apsk-3/4:short:pilots,qpsk-8/9"
    got = receive(make_signal("--vcm", modes, "--shuffle", "--frames", 21, "--esn0", 14, "--cfo", 0.05, "--sco", 20))
    assert got.is_whole, got
    assert (got.summary["frames"], got.summary["sync_losses"]) == (15, 0)


def test_a_frame_too_weak_costs_no_other(qcrx, make_signal, tmp_path):
    signal = make_signal("--vcm", "qpsk-1/4:short:pilots,32apsk-9/10,dummy,16apsk-5/6:short", "--shuffle",
                         "--frames", 40, "--esn0=-1.5", "--cfo", 0.05)
    result = qcrx.run("rx", "--input", signal.meta, "--payload", "bbframe", "--output", "-",
                      "--summary", tmp_path / "summary.json")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["frames"], summary["frames_failed"], summary["sync_losses"]) == (30, 20, 0)
    assert len(result.stdout) == 10 * 3072 // 8


@pytest.mark.parametrize("options", [[], ["--frontend", "fast"], ["--symbol-rate", "1M", "--rolloff", "0.35"]])
def test_the_real_capture(qcrx, reference, options):
    capture = reference / "recordings" / "dvbs2" / "capture_32apsk34_short.cf32"
    result = qcrx.run("rx", "--input", capture, "--format", "cf32", "--sample-rate", "2M", "--payload", "bbframe",
                      "--output", "-", *options)
    assert result.stdout == capture.with_suffix(".bbframes").read_bytes()


def test_single_frames_of_bare_symbols(qcrx, reference):
    frames = sorted((reference / "recordings" / "dvbs2" / "plframes").glob("*.ci16"))
    assert len(frames) == 33
    for frame in frames:
        result = qcrx.run("rx", "--input", frame, "--format", "ci16", "--sample-rate", "1M", "--symbol-rate", "1M",
                          "--payload", "bbframe", "--output", "-")
        assert result.stdout == frame.with_suffix(".bbframe").read_bytes(), frame.name
