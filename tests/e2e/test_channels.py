"""GNU Radio's signal through echoes, tilt, group delay, tones and amplifiers: no packet may be lost."""

import pytest

pytest_plugins = ["framed_link"]

C2_BPSK = "--code ccsds-c2 --modulation bpsk --randomizer"

# Mode, channel, and dB over the mode's ideal Es/N0.
TARGETS = [
    ("32apsk-4/5", "tilt:3", 0.3),
    ("32apsk-4/5", "echo:-15:1.5", 0.6),
    ("32apsk-4/5", "echo:-10:1.5", 1.2),
    ("8psk-3/4", "echo:-10:1.5", 1.1),
    ("8psk-3/4", "gd:1", 0.4),
    ("32apsk-4/5", "gd:1", 0.4),
    ("8psk-3/4", "cw:10:0.13", 0.4),
    ("32apsk-4/5", "cw:15:0.13", 0.4),
    ("32apsk-4/5", "twta:3", 2.2),
    ("16apsk-3/4", "twta:0", 2.1),
    ("qpsk-1/4:nopilots", "echo:-6:12.3", 1.2),
    ("8psk-2/3:nopilots", "echo:-10:-3.4:20", 1.1),
    ("16apsk-4/5:short", "cw:3:-0.31+cw:12:0.2+cw:25:0.48", 0.7),
    ("16apsk-2/3:nopilots", "twta:4+echo:-14:7.7+tilt:-3+gd:0.7+cw:12:0.3+walk:0.1", 2),
]


@pytest.mark.parametrize(("mode", "channel", "over_ideal_db"), TARGETS)
def test_nothing_is_lost(receive_through, mode, channel, over_ideal_db):
    for frontend in ("liquid", "fast"):
        got = receive_through(mode, channel, over_ideal_db, "--frontend", frontend, frames=6)
        assert got.lost == 0, (frontend, got)


def test_a_frame_that_would_fail_is_corrected_before_it_is_decoded(receive_through):
    got = receive_through("8psk-3/4", "echo:-8:2.3", 3)
    assert (got.lost, got.summary["frames_retried"]) == (0, 0)


@pytest.mark.parametrize(("signal", "esn0_db", "channel"), [
    ("--code wimax-2304-5/6 --modulation qam16", 13, "cw:6:0.13"),
    ("--code ccsds-c2 --modulation oqpsk", 6.8, "cw:6:-0.2"),
    ("--code ccsds-c2 --modulation oqpsk", 6.8, "gd:1"),
    ("--code dvbs2-16200-3/4 --modulation apsk16", 14, "echo:-10:20.5"),
])
def test_the_framed_waveform(link, signal, esn0_db, channel):
    assert link(f"{signal} --randomizer", f"--frames 8 --esn0 {esn0_db} --cfo 0.003 --channel {channel}").is_perfect()


@pytest.mark.parametrize("seed", [1, 4, 6])
@pytest.mark.parametrize("esn0_db", [7.2, 14])
def test_the_last_oqpsk_frame_is_timed_by_the_period_of_those_before(link, esn0_db, seed):
    assert link("--code ccsds-c2 --modulation oqpsk --randomizer",
                f"--frames 4 --esn0 {esn0_db} --cfo 0.003 --sco 30 --channel gd:1 --seed {seed}").is_perfect()


def test_bare_zeros_on_oqpsk_do_not_pass_for_phase_noise(qcrx):
    both = ("--waveform", "framed", "--code", "ccsds-ar4ja-4096-1/2", "--modulation", "oqpsk",
            "--sample-rate", "8M", "--symbol-rate", "2M", "--input", "-", "--output", "-")
    samples = qcrx.run("tx", *both, "--esn0", 2.5, "--cfo", 0.026, "--seed", 59, "--gap", 700, input=bytes(4096)).stdout
    assert qcrx.run("rx", *both, input=samples).stdout == bytes(4096)


def test_oqpsk_with_no_randomiser_takes_phase_noise(link):
    assert link("--code ccsds-c2 --modulation oqpsk", "--frames 8 --esn0 14 --cfo 0.003 --phase-noise 2").is_perfect()


@pytest.mark.parametrize(("modulation", "esn0_db", "cfo", "seed"),
                         [("qam16", 14, 0.024, 89), ("apsk32", 14, 0.017, 62)])
def test_the_lines_of_bare_fill_do_not_hide_the_symbol_rate(qcrx, modulation, esn0_db, cfo, seed):
    both = ("--waveform", "framed", "--code", "ccsds-ar4ja-4096-1/2", "--modulation", modulation,
            "--sample-rate", 38400, "--input", "-", "--output", "-")
    fill = b"\xff" * 4000
    samples = qcrx.run("tx", *both, "--symbol-rate", 9600, "--esn0", esn0_db, "--cfo", cfo, "--seed", seed,
                       input=fill).stdout
    assert qcrx.run("rx", *both, "--symbol-rate", "auto", input=samples).stdout.startswith(fill)


def test_a_slip_does_not_pass_for_another_codeword(link):
    """Any block of 511 bits of a C2 codeword may be inverted, and it is a codeword still."""
    assert link(C2_BPSK, "--frames 150 --esn0 20 --phase-noise 1.7").is_perfect()


def test_a_run_that_really_is_inverted_is_still_corrected(link):
    def invert_a_run(samples):
        samples[9000:9040] *= -1
        return samples

    assert link(C2_BPSK, "--frames 1 --esn0 8", channel=invert_a_run).is_perfect()
