"""Test vectors: qcrx replay, and rx --record."""

import json
import os
import re
import shutil
import signal

import pytest
from rx_helpers import VECTORS, Vector

SAMPLES, LOOP, LLR = "dvbs2/32apsk-4_5-short", "dvbs2/8psk-3_4-loop", "llr/wimax-576-3_4b"


@pytest.fixture
def copy_of(tmp_path):
    """copy_of(name) is the manifest of a copy of that vector."""
    def copy(name):
        for path in VECTORS.glob(f"{name}.*"):
            shutil.copy(path, tmp_path)
        return tmp_path / (VECTORS / f"{name}.ini").name

    return copy


def edit(manifest, key, value):
    text, n_edits = re.subn(rf"(?m)^{key} = .*$", f"{key} = {value}", manifest.read_text())
    assert n_edits == 1
    manifest.write_text(text)


def test_every_vector_passes(qcrx):
    results = qcrx.json("replay", VECTORS, "--json")
    assert sorted(f"{result['vector']}.ini" for result in results) == sorted(map(str, VECTORS.rglob("*.ini")))
    for result in results:
        assert result["passed"] and result["ber"] == result["fer"] == 0
        assert result["frames"] > 0 and result["info_mbps"] > 0


def test_a_transport_block_is_judged_by_its_bits_and_by_the_decoders_verdict(qcrx, copy_of):
    manifest = copy_of("nr/harq")
    edit(manifest, "rv", "0,2,1,3")
    assert b"2 of 2 frames wrong or missing" in qcrx.run("replay", manifest, status=1).stdout

    manifest = copy_of("nr/scrambled")
    expected = manifest.with_suffix(".expected")
    expected.write_bytes(expected.read_bytes()[::-1])
    assert b"1 of 1 frames wrong or missing" in qcrx.run("replay", manifest, status=1).stdout
    manifest.write_text(re.sub("expected = .*", "must-fail = true", manifest.read_text()))
    assert b"1 of 1 frames taken for good" in qcrx.run("replay", manifest, status=1).stdout


def test_the_vectors_stay_small():
    assert sum(path.stat().st_size for path in VECTORS.rglob("*")) < 10e6


@pytest.mark.smoke
@pytest.mark.parametrize("name", [SAMPLES, LLR])
@pytest.mark.parametrize("place", [0, 500, -1])
def test_one_changed_byte_fails_and_names_the_vector(qcrx, copy_of, name, place):
    manifest = copy_of(name)
    expected = bytearray(manifest.with_suffix(".expected").read_bytes())
    expected[place] ^= 0x11
    manifest.with_suffix(".expected").write_bytes(expected)
    [result] = qcrx.json("replay", manifest, "--json", status=1)
    assert not result["passed"] and result["ber"] == pytest.approx(2 / (8 * len(expected)))
    assert manifest.stem in qcrx.error("replay", manifest.parent, "--backend", "cpu", status=1)

    edit(manifest, "max-ber", 0.001)
    edit(manifest, "max-fer", 0.1)
    assert "pass" in qcrx.run("replay", manifest).stdout.decode()


@pytest.mark.parametrize("name", [SAMPLES, LLR])
@pytest.mark.parametrize("change", [lambda data: data[:-1], lambda data: data + b"x", lambda data: b""])
def test_a_payload_of_another_length_fails(qcrx, copy_of, name, change):
    expected = copy_of(name).with_suffix(".expected")
    expected.write_bytes(change(expected.read_bytes()))
    qcrx.run("replay", expected.parent, status=1)


def test_a_lost_frame_costs_only_its_own_bits(qcrx, copy_of):
    manifest = copy_of(SAMPLES)
    samples = bytearray(manifest.with_suffix(".sigmf-data").read_bytes())
    frame_bytes = len(samples) // 10 // 8 * 8
    samples[5 * frame_bytes + 8000:5 * frame_bytes + 40000] = bytes(32000)
    manifest.with_suffix(".sigmf-data").write_bytes(samples)
    [result] = qcrx.json("replay", manifest, "--json", status=1)
    assert result["fer"] == pytest.approx(0.1) and 0 < result["ber"] < 0.13


@pytest.mark.parametrize("name", [SAMPLES, LLR])
def test_a_floor_is_judged_only_on_request_and_for_its_own_back_end(qcrx, copy_of, name):
    manifest = copy_of(name)
    edit(manifest, "min-mbps-cuda", 1e9)
    edit(manifest, "min-mbps-cpu", 0)
    qcrx.run("replay", manifest, "--backend", "cpu", "--throughput")
    edit(manifest, "min-mbps-cpu", 1e9)
    qcrx.run("replay", manifest, "--backend", "cpu")
    assert b"floor" in qcrx.run("replay", manifest, "--backend", "cpu", "--throughput", status=1).stdout


def test_the_floor_of_the_gpu_front_end_is_judged_only_on_a_card(qcrx, copy_of):
    manifest = copy_of(LOOP)
    for key, floor in (("min-mbps-cpu", 0), ("min-mbps-cuda", 0), ("min-mbps-gpu-frontend", 1e9)):
        edit(manifest, key, floor)
    [plain] = qcrx.json("replay", manifest, "--json")
    [timed] = qcrx.json("replay", manifest, "--json", "--throughput", "--backend", "cpu")
    assert timed["passed"] and timed["info_mbps"] > 0
    if plain["backend"] == "cuda":
        host, card = qcrx.json("replay", manifest, "--json", "--throughput", status=1)
        assert host["passed"] and card["ber"] == 0 and "floor" in card["verdict"]


@pytest.mark.parametrize("line", ["seamless = true", "min-mbps-gpu-frontend = 1"])
def test_keys_for_samples_are_refused_for_llrs(qcrx, copy_of, line):
    manifest = copy_of(LLR)
    manifest.write_text(manifest.read_text().replace("[vector]", f"[vector]\n{line}"))
    assert f"{line.split()[0]} is for samples" in qcrx.error("replay", manifest)


def test_decoder_flags_win_over_the_manifest(qcrx, copy_of):
    manifest = copy_of("llr/wifi-1944-1_2-threshold")
    manifest.write_text(manifest.read_text() + "[decoder]\niterations = 1\n")
    qcrx.run("replay", manifest, status=1)
    qcrx.run("replay", manifest, "--iterations", 50)


@pytest.mark.parametrize(("old", "new", "words"), [
    ("version = 1", "version = 2\nnovelty = 1", "needs a newer qcrx"),
    ("version = 1", "", "lacks a version"),
    ("max-ber", "max-bear", "max-ber"),
    ("max-fer = 0", "max-fer = 1,5", ":9:"),
    ("frames = 32", "", "lacks frames"),
    (".expected", ".gone", ".gone"),
    (".i8", ".gone", ".gone"),
    ("llr = ", "samples = x\nllr = ", "either samples or llr"),
    ("[code]", "[rx]", "[code]"),
    ("code = wimax", "code = wimix", "wimix"),
])
def test_a_bad_manifest_gets_one_line(qcrx, copy_of, old, new, words):
    manifest = copy_of(LLR)
    manifest.write_text(manifest.read_text().replace(old, new))
    error = qcrx.error("replay", manifest)
    assert words in error and manifest.name in error


def test_nothing_to_replay_is_an_error(qcrx, tmp_path):
    assert "no test vector" in qcrx.error("replay", tmp_path)
    assert "missing" in qcrx.error("replay", tmp_path / "missing")


def test_a_version_1_manifest_with_every_key_opens(qcrx, copy_of):
    """This text must never change. It is saved as Notepad would, and names a matrix beside it."""
    folder = copy_of(LLR).parent
    (folder / "h.alist").write_bytes(qcrx.run("code", "export", "wimax-576-3/4b").stdout)
    (folder / "old.ini").write_text("""\
[Vector]
Version = 1 ; the first
llr = wimax-576-3_4b.i8
llr-format = i8
expected = wimax-576-3_4b.expected
frames = 32
max-ber = 1e-6
max_fer = 0
min-mbps-cpu = 0.001
min-mbps-cuda = 0.001

[code]
code = h.alist

[decoder]
algorithm = spa
""", encoding="utf-8-sig", newline="\r\n")
    assert qcrx.json("replay", folder / "old", "--json")[0]["passed"]


@pytest.mark.parametrize(("name", "options"), [
    (SAMPLES, ["--payload", "bbframe", "--iterations", 20, "--backend", "cpu"]),
    ("framed/wifi-qpsk", ["-c", VECTORS.parent / "conf" / "wifi-qpsk.ini"]),
])
def test_a_recorded_run_replays_from_anywhere(qcrx, tmp_path, name, options):
    vector, made, moved = Vector(name), tmp_path / "made", tmp_path / "moved"
    made.mkdir()
    packets = qcrx.run("rx", "--input", "-", *vector.flags, *options, "--output", "-", "--record", made / "pass #1",
                       input=vector.samples).stdout
    made.rename(moved)
    assert packets and (moved / "pass #1.expected").read_bytes() == packets
    assert (moved / "pass #1.sigmf-data").read_bytes() == vector.samples
    assert "backend" not in (moved / "pass #1.ini").read_text()
    [result] = qcrx.json("replay", moved, "--json")
    assert result["passed"] and result["frames"] >= 10


@pytest.mark.parametrize("matrix", ["h.alist", "h"])
def test_a_recorded_run_keeps_its_matrix(qcrx, tmp_path, matrix):
    made, moved = tmp_path / "made", tmp_path / "moved"
    made.mkdir()
    (tmp_path / matrix).write_bytes(qcrx.run("code", "export", "wifi-648-1/2").stdout)
    link = ["--waveform", "framed", "--sample-rate", "2M", "--symbol-rate", "1M", "--randomizer", "--output", "-"]
    samples = qcrx.run("tx", *link, "--code", tmp_path / matrix, "--frames", 3).stdout
    qcrx.run("rx", *link, "--input", "-", "--code", tmp_path / matrix, "--record", made / "pass", input=samples)
    [copy] = made.glob("pass.matrix*")
    qcrx.run("rx", *link, "--input", "-", "--code", copy, "--record", made / "pass", input=samples)
    assert copy.read_bytes() == (tmp_path / matrix).read_bytes()
    (tmp_path / matrix).unlink()
    made.rename(moved)
    [result] = qcrx.json("replay", moved, "--json")
    assert (result["passed"], result["frames"]) == (True, 3)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGHUP, 1),
                                              (signal.SIGUSR1, -signal.SIGUSR1)])
def test_a_replay_that_a_signal_cuts_short_is_no_pass(qcrx, tmp_path, stop, status):
    os.mkfifo(tmp_path / "waits.ini")
    process = qcrx.start("replay", VECTORS / LLR, tmp_path / "waits.ini", "--json",
                         preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    assert json.loads(process.stdout.readline())["passed"]
    process.send_signal(stop)
    assert process.wait() == status
    assert b"unfinished: it was stopped after 1 vector" in process.stderr.read()


@pytest.mark.parametrize(("arguments", "status", "words"), [
    (["replay", VECTORS / LLR, VECTORS / LLR], 1, "unfinished"),
    (["replay", VECTORS / LLR, VECTORS / LLR, "--json"], 1, "unfinished"),
    (["ber", "--code", "wifi-648-1/2", "--ebn0", "0:1:0.5", "--max-frames", 10], 0, "1 of 3 points"),
    (["bench", "--code", "wifi-648-1/2", "--ebn0", 5, "--seconds", 0.001, "--batch", 1], 0, "unfinished"),
    (["bench", "--receiver", "--esn0", -1, "--seconds", 0.001], 1, "frames were received"),
])
def test_a_closed_pipe_hides_no_verdict(qcrx, arguments, status, words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        assert words in qcrx.run(*arguments, stdout=closed, status=status).stderr
