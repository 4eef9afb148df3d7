"""DVB-S2X's very-low-SNR modes against GNU Radio's transmitter. tests/dvbs2/test_vlsnr.c has the harder channels."""

import json

import numpy as np
import pytest

IDEAL_ESN0_DB = {
    "qpsk-2/9": -2.85, "bpsk-1/5:medium": -6.85, "bpsk-11/45": -5.5, "bpsk-1/3:medium": -4.0, "bpsk-s-1/5": -9.9,
    "bpsk-s-11/45": -8.3, "bpsk-1/5:short": -6.1, "bpsk-4/15": -4.9, "bpsk-1/3:short": -3.72,
}
BARE = ("--sample-rate", "1M", "--symbol-rate", "1M")
RATES = ("--sample-rate", "2M", "--symbol-rate", "1M")
LEVEL = 0.25


@pytest.mark.parametrize("modcod", IDEAL_ESN0_DB)
def test_each_mode_is_sent_as_gnu_radio_does_and_received_1_db_above_the_ideal(qcrx, dvbs2_signal, modcod):
    n_frames, gold = 3, 10949
    random = np.random.default_rng(1)
    packets, mode = dvbs2_signal.make_packets(60, random), dvbs2_signal.parse_mode(modcod)
    theirs = dvbs2_signal.encode(dvbs2_signal.dtv_bbframes(packets, mode, n_frames, 0.2), mode, gold).ravel()
    ours = qcrx.run("tx", "--input", "-", "--output", "-", *BARE, "--modcod", modcod, "--gold", gold,
                    "--frames", n_frames + 1, input=packets.tobytes()).stdout
    assert np.abs(np.frombuffer(ours, np.complex64)[:len(theirs)] / LEVEL - theirs).max() < 1e-3

    clock = dvbs2_signal.Clock(-31.7, 2 * (1 + 20e-6), 2 * (len(theirs) + 64))
    samples = np.concatenate(list(dvbs2_signal.shape(theirs, 0.2, clock)))
    samples *= np.exp(2j * np.pi * 0.05 * np.arange(clock.count) / clock.sps)
    samples += random.normal(0, 10 ** (-(IDEAL_ESN0_DB[modcod] + 1) / 20), 2 * clock.count).view(np.complex128)
    received = qcrx.run("rx", "--input", "-", "--output", "-", *RATES, "--gold", gold,
                        input=(samples / 16).astype("<c8").tobytes()).stdout
    assert received == packets[:n_frames * mode.data_bits // (8 * 188)].tobytes()


def test_medium_bbframes_end_in_four_zeros_and_can_be_sent_again(qcrx):
    sending = ("tx", "--output", "-", *BARE, "--modcod", "bpsk-1/5:medium")
    samples = qcrx.run(*sending, "--frames", 3).stdout
    bbframes = qcrx.run("rx", "--input", "-", "--output", "-", *BARE, "--payload", "bbframe", input=samples).stdout
    assert len(bbframes) == 3 * 708
    assert all(last % 16 == 0 for last in bbframes[707::708])
    assert qcrx.run(*sending, "--input", "-", "--payload", "bbframe", input=bbframes).stdout == samples


@pytest.mark.parametrize("modcods", ["bpsk-s-1/5", "bpsk-s-1/5,dummy"])
def test_the_scrambling_code_is_found_in_the_weakest_mode(qcrx, tmp_path, modcods):
    samples = qcrx.run("tx", "--output", "-", "--sent", tmp_path / "sent", *RATES, "--modcod", modcods,
                       "--frames", 3, "--esn0", -8.9, "--cfo", 0.05, "--sco", 100, "--gold", 123456).stdout
    result = qcrx.run("rx", "--input", "-", "--output", "-", *RATES, input=samples)
    assert "Gold 123456" in result.stderr
    assert result.stdout == (tmp_path / "sent").read_bytes()


def test_the_other_frames_of_a_mixed_carrier_give_the_channel_report(qcrx, tmp_path):
    samples = qcrx.run("tx", "--output", "-", *RATES, "--modcod", "bpsk-1/3:short,8psk-3/4:pilots", "--frames", 4,
                       "--esn0", 15, "--phase-noise", 0.2).stdout
    qcrx.run("rx", "--input", "-", "--output", "-", *RATES, "--summary", tmp_path / "summary", input=samples)
    assert json.loads((tmp_path / "summary").read_text())["phase_noise_deg"] == pytest.approx(0.2, abs=0.07)


@pytest.mark.parametrize(("esn0_db", "gold", "words"), [(-11.5, 7, "too weak"), (-7, 8, "scrambling code")])
def test_frames_that_fail_are_counted_and_explained(qcrx, tmp_path, esn0_db, gold, words):
    samples = qcrx.run("tx", "--output", "-", *RATES, "--modcod", "bpsk-s-1/5", "--frames", 5, "--gold", 7,
                       "--esn0", esn0_db).stdout
    result = qcrx.run("rx", "--input", "-", "--output", "-", *RATES, "--gold", gold, "--summary", tmp_path / "summary",
                      input=samples)
    assert words in result.stderr
    assert json.loads((tmp_path / "summary").read_text())["frames_failed"] == 5


@pytest.mark.parametrize(("modcod", "words"), [
    ("bpsk-4/15:medium", "32400 bits"),
    ("qpsk-1/2:medium", "32400 bits"),
    ("bpsk-1/5:nopilots", "always has pilots"),
    ("256apsk-2/3", "did you mean '256apsk-2/3-l'"),
    ("vlsnr-dummy", "must carry data"),
])
def test_a_mode_that_does_not_exist_is_refused(qcrx, modcod, words):
    assert words in qcrx.error("tx", "--output", "-", "--modcod", modcod)


def test_frame_medium_is_the_size_of_modcods_that_name_none(qcrx):
    sending = ("tx", "--output", "-", *BARE, "--frames", 1, "--modcod")
    assert qcrx.run(*sending, "bpsk-1/3", "--frame", "medium").stdout == qcrx.run(*sending, "bpsk-1/3:medium").stdout
    assert "32400 bits" in qcrx.error(*sending, "qpsk-1/2", "--frame", "medium")
