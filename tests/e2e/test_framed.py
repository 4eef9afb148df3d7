"""The framed waveform through qcrx tx and qcrx rx."""

import json
import os
import random
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest_plugins = ["framed_link"]

CONF = Path(__file__).resolve().parents[2] / "conf"
PRESETS = ["wifi-qpsk", "wimax-16qam", *(f"ccsds-{code}-{modulation}" for code in ("ar4ja", "c2")
                                         for modulation in ("bpsk", "qpsk", "oqpsk"))]
WIFI = f"-c {CONF}/wifi-qpsk.ini"
WIFI_BYTES, WIFI_SAMPLES, LEAD_IN_SAMPLES = 121, 2 * 1036, 64
OFFSETS = "--cfo 0.02 --sco 20"


def measure(qcrx, root, *arguments):
    environment = os.environ | {"QCRX": shlex.join(qcrx.command)}
    result = subprocess.run([root / "scripts" / "framed-sensitivity", "--frontend", "fast", *arguments],
                            env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_spend_at_most_8_percent_on_known_symbols(qcrx, preset):
    data_symbols = {"wifi": 1944, "wimax": 2304, "ar4ja": 2048, "c2": 8160}[preset.split("-")[-2]]
    data_symbols //= {"bpsk": 1, "qpsk": 2, "oqpsk": 2, "16qam": 4}[preset.split("-")[-1]]
    one, two = (len(qcrx.run("tx", "-c", CONF / f"{preset}.ini", "--output", "-", "--frames", count).stdout)
                for count in (1, 2))
    assert 0.92 <= data_symbols / ((two - one) / 16) < 1


def test_presets_are_near_ideal_synchronisation(qcrx, root):
    results = measure(qcrx, root, "wimax-16qam", "ccsds-ar4ja-oqpsk", "--frames", "600", "--bursts", "0")
    assert [result["loss_db"] <= 0.4 for result in results] == [True, True]


def test_no_burst_is_missed_or_invented(qcrx, root):
    results = measure(qcrx, root, "--frames", "0", "--bursts", "60")
    assert [(result["preset"], result["missed"], result["invented"]) for result in results] == \
        [(preset, 0, 0) for preset in PRESETS]


@pytest.mark.smoke
@pytest.mark.parametrize(("preset", "frontend"), [("wimax-16qam", "liquid"), ("ccsds-ar4ja-oqpsk", "fast")])
def test_reports_the_channel(link, preset, frontend):
    outcome = link(f"-c {CONF}/{preset}.ini", f"--frames 12 --esn0 10 {OFFSETS}", f"--frontend {frontend}")
    assert outcome.is_perfect()
    assert (outcome.summary["frontend"], outcome.summary["locked"]) == (frontend, True)
    assert outcome.summary["esn0_db"] == pytest.approx(10, abs=0.3)
    assert outcome.summary["cfo_hz"] == pytest.approx(20e3, abs=100)


# About 3 dB more than each needs.
MODEMS = {"bpsk": 2, "ook": 7, "qpsk": 4, "psk8": 9, "psk16": 14, "psk64": 24, "psk256": 35, "ask4": 9,
          "ask32": 26, "qam8": 8, "qam32": 13, "qam64": 15, "qam128": 18, "qam256": 20, "apsk4": 8,
          "apsk16": 11, "apsk64": 17, "apsk256": 23, "sqam32": 14, "V29": 12, "arb64opt": 18}


@pytest.mark.parametrize("modem", MODEMS)
def test_modems(link, modem):
    assert link(f"--code wifi-1944-1/2 --modulation {modem} --randomizer",
                f"--frames 8 --esn0 {MODEMS[modem]} {OFFSETS}").is_perfect()


@pytest.mark.parametrize("modem, esn0, codewords", [("arb32opt", 19, 3), ("arb64opt", 22, 3),
                                                    ("arb64opt", 22, 12), ("arb256opt", 28, 3)])
def test_long_bursts_on_irregular_modems_need_no_pilots(link, modem, esn0, codewords):
    assert link(f"--code wifi-1944-5/6 --codewords {codewords} --modulation {modem} --randomizer",
                f"--frames 60 --gap 200 --esn0 {esn0} {OFFSETS}").is_perfect()


@pytest.mark.parametrize("options", [
    "--code ccsds-tc-128 --codewords 20 --crc",
    "--code wigig-672-13/16 --sync-word EB90 --crc",
    "--code nr-bg2-96 --rows 8 --k-info 900 --n-sent 1401 --modulation qam64 --codewords 3 --pilot-spacing 7",
    "--code dvbs2-64800-1/2 --modulation oqpsk --randomizer",
    "--code dvbs2-64800-2/3 --modulation qam256 --long-randomizer",
    "--code wifi-648-1/2 --sample-rate 2.4M --symbol-rate 100k --frequency-offset 300k",
    "--code wifi-648-1/2 --sample-rate 1.3M --rolloff 0.1 --modulation qam16 --randomizer",
])
@pytest.mark.parametrize("gap", [0, 100])
def test_layouts_and_rates(link, options, gap):
    assert link(options, f"--frames 3 --gap {gap} --esn0 25 --cfo -0.04 --sco 100").is_perfect()


@pytest.mark.parametrize("header", [b"", bytes.fromhex("07060a00 00000079 0100")])
def test_each_packet_is_one_zeromq_message(qcrx, tmp_path, header):
    zmq = pytest.importorskip("zmq")
    signal, sent, endpoint = tmp_path / "s.sigmf-meta", tmp_path / "sent", f"ipc://{tmp_path}/packets"
    qcrx.run("tx", *WIFI.split(), "--output", signal, "--sent", sent, "--frames", 3)
    with zmq.Context() as context, context.socket(zmq.PULL) as socket:
        socket.rcvtimeo = 60_000
        socket.connect(endpoint)
        qcrx.run("rx", *WIFI.split(), "--input", signal, "--output", f"zmq+push:{endpoint}{'?pdu' * bool(header)}")
        for start in range(0, 3 * WIFI_BYTES, WIFI_BYTES):
            assert socket.recv() == header + sent.read_bytes()[start:start + WIFI_BYTES]


def test_bare_symbols(link):
    assert link(f"{WIFI} --sample-rate 1M --frequency-offset 100k", "--frames 30 --esn0 3 --cfo 0.02").is_perfect()


def test_finds_the_rate_and_the_carrier_of_a_stream(link):
    assert link(WIFI, "--frames 40 --esn0 6 --cfo 0.2", "--symbol-rate auto --rolloff auto").is_perfect()


@pytest.mark.parametrize("modem", ["qpsk", "oqpsk", "qam64"])
def test_zeros_pad_the_last_frame_and_need_no_randomiser(link, modem):
    payload = random.Random(1).randbytes(150) + bytes(500)
    outcome = link(f"--code wifi-1944-1/2 --modulation {modem} --codewords 2 --crc={modem == 'qpsk'}",
                   f"--esn0 22 {OFFSETS}", payload=payload)
    assert outcome.received == payload.ljust(6 * (WIFI_BYTES - 4 * (modem == "qpsk")), b"\0")


def test_a_sync_word_in_the_payload_is_not_a_frame(link):
    payload = (bytes(20) + bytes.fromhex("1ACFFC1D")) * 100
    for gap in (0, 300):
        assert link("--code wifi-1944-1/2 --sync-word 1ACFFC1D", f"--esn0 15 --gap {gap}", payload=payload).is_perfect()


def test_a_stream_that_repeats_the_sync_word_inside_each_frame_can_be_joined_anywhere(link):
    payload = b"".join(random.Random(index).randbytes(50) + bytes.fromhex("1ACFFC1D") + bytes(67) for index in range(9))
    outcome = link("--code wifi-1944-1/2 --sync-word 1ACFFC1D", "--esn0 15", payload=payload,
                   channel=lambda samples: samples[200:])
    assert outcome.received == payload[WIFI_BYTES:]


@pytest.mark.parametrize("preset", ["ccsds-ar4ja-bpsk", "ccsds-c2-qpsk", "ccsds-c2-oqpsk", "wimax-16qam"])
def test_any_quarter_turn_or_mirror(link, preset):
    def every_way(samples):
        return np.concatenate([way * 1j ** turn for way in (samples, samples.conj()) for turn in range(4)])

    outcome = link(f"-c {CONF}/{preset}.ini", f"--frames 2 --esn0 11 {OFFSETS}", channel=every_way)
    assert outcome.received == 8 * outcome.sent


def bits_of(symbols):
    """Of bare qam4 symbols, with silence around them."""
    return np.sign(symbols[np.abs(symbols) > np.abs(symbols).max() / 2].view(np.float32))


def modulate(bits, is_offset, esn0_db):
    """As a modulator that knows nothing of frames: every other bit on I, at two samples a symbol."""
    bits = np.pad(bits, (128, 128 + len(bits) % 2))
    pulses = np.zeros(len(bits), complex)
    pulses[::2] += bits[::2]
    pulses[int(is_offset)::2] += 1j * bits[1::2]
    edge = np.clip((2 * np.abs(np.fft.fftfreq(len(pulses))) - 0.325) / 0.35, 0, 1)
    samples = np.fft.ifft(np.fft.fft(pulses) * np.cos(np.pi / 2 * edge)) * np.exp(0.1j * np.arange(len(pulses)))
    noise = np.random.default_rng(1).standard_normal(2 * len(samples)).view(complex)
    return samples + noise * np.sqrt(0.5 * 10 ** (-esn0_db / 10))


@pytest.mark.parametrize(("preset", "esn0", "frontend"), [("ar4ja-qpsk", 2.6, "liquid"), ("ar4ja-oqpsk", 3, "fast"),
                                                          ("c2-qpsk", 7, "fast"), ("c2-oqpsk", 7, "fast")])
def test_ccsds_may_start_on_either_bit_of_a_symbol(link, preset, esn0, frontend):
    def every_way(symbols):
        late = modulate(np.append(1, bits_of(symbols)), "oqpsk" in preset, esn0)
        return np.concatenate([way * 1j ** turn for way in (late, late.conj()) for turn in range(4)])

    outcome = link(f"-c {CONF}/ccsds-{preset}.ini", "--frames 3 --sample-rate 1M --modulation qam4",
                   f"--frontend {frontend}", channel=every_way)
    assert outcome.received == 8 * outcome.sent
    assert outcome.summary["frames_failed"] == 0


@pytest.mark.parametrize("modem", ["qam4", "qpsk", "oqpsk"])
def test_frames_of_an_odd_count_of_bits_need_no_padding(link, modem):
    def without_padding(symbols):
        samples = modulate(bits_of(symbols).reshape(9, -1)[:, :-1].ravel(), modem == "oqpsk", 6)
        return -1j * samples.conj() if modem == "qpsk" else samples

    assert link(f"-c {CONF}/ccsds-ar4ja-qpsk.ini --fill-bits 1", "--frames 9 --sample-rate 1M", f"--modulation {modem}",
                channel=without_padding).is_perfect()


@pytest.mark.parametrize("mirror", [np.asarray, np.conj])
def test_late_bare_symbols_show_which_way_round_the_spectrum_is(link, mirror):
    def a_bit_late(symbols):
        return mirror(np.pad(bits_of(symbols), 1, constant_values=1).view(np.complex64))

    outcome = link(f"-c {CONF}/ccsds-c2-qpsk.ini --sample-rate 1M", "--frames 4", channel=a_bit_late)
    assert outcome.is_perfect()
    assert outcome.summary["inverted"] == (mirror is np.conj)


def test_an_echo_is_equalised(link):
    outcome = link("--code wimax-2304-5/6 --modulation qam16 --randomizer", f"--frames 10 --esn0 22 {OFFSETS}",
                   channel=lambda samples: np.convolve(samples, [1, 0, 0, 0.35j, 0, 0.15]))
    assert outcome.is_perfect()
    assert outcome.summary["frames_retried"] == 10


def test_follows_doppler_far_past_the_search_range(link):
    def sweep(samples):
        time = np.arange(len(samples)) / 2
        return samples * np.exp(2j * np.pi * 0.15 / time[-1] * time ** 2 / 2)

    outcome = link(WIFI, "--frames 1500 --esn0 5", "--frontend fast", channel=sweep)
    assert outcome.is_perfect()
    assert outcome.summary["sync_losses"] == 0


@pytest.mark.parametrize("options", ["--sample-rate 2.4M --modulation qam64", "--modulation oqpsk"])
@pytest.mark.parametrize("mirror", [np.asarray, np.conj])
def test_moving_the_mixer_to_a_stream_costs_no_frame(link, options, mirror):
    outcome = link(f"{WIFI} {options}", "--frames 80 --esn0 17 --cfo 0.045 --sco 20", channel=mirror)
    assert outcome.is_perfect()
    assert outcome.summary["frames_retried"] == 0
    assert outcome.summary["cfo_hz"] == pytest.approx(-45e3 if mirror is np.conj else 45e3, abs=50)


def test_dc_is_removed(link):
    assert link(WIFI, f"--frames 10 --esn0 4 {OFFSETS}", channel=lambda samples: samples + 0.5).is_perfect()


@pytest.mark.parametrize(("level", "randomizer"), [(0, True), (np.nan, False), (1e3, False)])
def test_damage_costs_only_the_frames_that_it_touches(link, level, randomizer):
    def damage(samples):
        part = samples[LEAD_IN_SAMPLES + 4 * WIFI_SAMPLES + 300:LEAD_IN_SAMPLES + 6 * WIFI_SAMPLES - 100]
        part[:] = level * np.random.default_rng(1).standard_normal(2 * len(part)).view(np.complex128)
        return samples

    outcome = link(f"{WIFI} --randomizer={randomizer}", "--frames 12 --esn0 6", channel=damage)
    assert outcome.received == outcome.sent[:4 * WIFI_BYTES] + outcome.sent[6 * WIFI_BYTES:]
    assert (outcome.summary["frames_failed"], outcome.summary["sync_losses"]) == (1, 1)


def test_output_is_the_same_for_any_number_of_threads(link):
    one, three = (link(f"{WIFI} --codewords 2", f"--frames 40 --esn0 0.9 {OFFSETS}", f"--threads {threads}")
                  for threads in (1, 3))
    assert one.received == three.received
    assert 0 < one.summary["frames_failed"] == three.summary["frames_failed"] == 80 - one.summary["packets"]


def test_liquid_soft_bits_decode_but_less_well(link):
    exact, liquid = (link(f"-c {CONF}/wimax-16qam.ini", "--frames 60 --esn0 6.9", f"--demapper {name}")
                     for name in ("exact", "liquid"))
    assert 0 < liquid.summary["packets"] < exact.summary["packets"]


@pytest.mark.parametrize("options", [f"-c {CONF}/ccsds-c2-qpsk.ini", "--code ccsds-tc-128 --sync-word 1ACFFC1D"])
def test_noise_alone_gives_nothing_but_advice(link, options):
    noise = np.random.default_rng(1).standard_normal(4_000_000).view(np.complex128)
    outcome = link(options, "--frames 1", "--frontend fast", channel=lambda _: noise)
    assert (outcome.received, outcome.summary["frames"], outcome.summary["locked"]) == (b"", 0, False)
    assert "check --sync-word" in outcome.messages


@pytest.mark.parametrize(("options", "words"), [
    ("", "--code"),
    ("--code wifi-648-1/2 --modulation dpsk4", "dpsk4"),
    ("--code wifi-648-1/2 --modulation qam17", "qam17"),
    ("--code wifi-648-1/2 --sync-word 12G4", "hexadecimal"),
    ("--code wifi-648-1/2 --sync-word 7E", "4 to 64"),
    ("--code dvbs2-64800-1/2 --codewords 9", "at most 131072"),
    ("--code ccsds-tc-128 --k-info 32 --crc", "no room"),
    ("--code wifi-648-1/2 --modulation oqpsk --symbol-rate 2M", "OQPSK"),
    ("--code wifi-648-1/2 --isi 1", "only for --waveform dvbs2"),
])
@pytest.mark.parametrize("command", ["rx", "tx"])
def test_names_what_is_wrong(qcrx, command, options, words):
    assert words in qcrx.error(command, "--waveform", "framed", "--input", "-", "--output", "-",
                               "--sample-rate", "2M", *options.split())


def test_bursts_whose_words_a_tone_has_spoilt_are_not_taken_for_chance(link):
    assert link(f"-c {CONF}/ccsds-c2-qpsk.ini", "--frames 6 --gap 700 --esn0 16 --channel cw:6:0.1").is_perfect()
