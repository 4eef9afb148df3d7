"""qcrx nr encode, decode and info."""

import csv
import hashlib
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
with open(ROOT / "tests/nr/transport-blocks.tsv") as table:
    KNOWN_ANSWERS = list(csv.DictReader(table, delimiter="\t"))

PIPES = ("--input", "-", "--output", "-")
SIZES = "--tb-size 1000 --target-rate 490/1024 --qm 4 --layers 1 --n-sent 2100"
TWO_CODE_BLOCKS = "--tb-size 8456 --target-rate 873/1024 --qm 2 --layers 2 --n-sent 9908"


def info(qcrx, form):
    return qcrx.json("nr", "info", *form.split(), "--json")[0]


def encode(qcrx, form, payloads):
    return qcrx.run("nr", "encode", *form.split(), *PIPES, input=payloads).stdout


def unpack(sent, n_sent):
    """A row for each transmission."""
    return np.unpackbits(np.frombuffer(sent, np.uint8).reshape(-1, (n_sent + 7) // 8), axis=1, count=n_sent)


def transmit(qcrx, form, n_blocks, esn0_db):
    """Random blocks, and the true LLRs of their bits as BPSK in white noise."""
    sizes, rng = info(qcrx, form), np.random.default_rng(1)
    payloads = rng.bytes(n_blocks * sizes["tb_size"] // 8)
    symbols = 1 - 2.0 * unpack(encode(qcrx, form, payloads), sizes["n_sent"])
    variance = 10 ** (-esn0_db / 10) / 2
    return payloads, (2 / variance * (symbols + rng.normal(0, variance**0.5, symbols.shape))).astype("<f4")


@pytest.fixture
def decode(qcrx, tmp_path):
    """decode(options, llr) is the run, with its summary and verdicts."""
    def run(options, llr, status=0):
        summary, verdicts = tmp_path / "summary.json", tmp_path / "verdicts.json"
        result = qcrx.run("nr", "decode", *options.split(), *PIPES, "--summary", summary, "--verdicts", verdicts,
                          input=llr if isinstance(llr, bytes) else llr.tobytes(), status=status)
        result.summary = json.loads(summary.read_text())
        result.verdicts = [json.loads(line) for line in verdicts.read_text().splitlines()]
        return result

    return run


def seeded_payload(seed, n_bits):
    """The generator of the known answers."""
    values = []
    for _ in range((n_bits + 7) // 8):
        seed = (1664525 * seed + 1013904223) % 2**32
        values.append(seed >> 24)
    return np.packbits(np.unpackbits(np.array(values, np.uint8), count=n_bits)).tobytes()


@pytest.mark.parametrize("line", KNOWN_ANSWERS, ids=lambda line: line["name"])
def test_known_answers_are_encoded_and_decoded(qcrx, decode, line):
    form = ("--tb-size {A} --target-rate {R1024}/1024 --qm {Qm} --layers {layers} --n-sent {G} --rv {rv} "
            "--n-ref {Nref}").format(**line)
    layout = info(qcrx, form)
    for key, column in {"base_graph": "bg", "code_blocks": "C", "lifting": "Z", "filler_bits": "F",
                        "buffer_bits": "Ncb", "first_bit": "k0", "block_sent_bits": "E_first"}.items():
        assert layout[key] == int(line[column]), key

    payload = seeded_payload(int(line["seed"]), int(line["A"]))
    sent = encode(qcrx, form, payload)
    assert hashlib.sha256(sent).hexdigest() == line["sha256"]

    result = decode(form, (8 - 16.0 * unpack(sent, int(line["G"]))).astype("<f4"))
    assert result.summary["frames"] == 1
    assert result.verdicts[0]["ok"] == (line["alone"] == "yes") == (result.stdout == payload)


@pytest.mark.smoke
def test_retransmissions_are_combined_only_until_a_block_is_good(qcrx, decode):
    form = f"{TWO_CODE_BLOCKS} --rv 0,2,3"
    payloads, llr = transmit(qcrx, form, 3, esn0_db=0.5)
    llr[0] = 8 - 16.0 * unpack(encode(qcrx, form, payloads), 9908)[0]
    llr[1:3] *= -1  # These would spoil block 0.
    llr[7] = 0
    result = decode(form, llr)
    assert result.stdout == payloads
    assert [(verdict["frame"], verdict["ok"], verdict["transmissions"]) for verdict in result.verdicts] == [
        (0, True, 1), (1, True, 2), (2, True, 3)]
    assert result.summary["transmissions_mean"] == 2
    assert decode(f"{TWO_CODE_BLOCKS} --iterations 10", llr[3]).verdicts[0]["code_blocks_failed"] == 2


def test_many_blocks_keep_their_order_and_a_failed_one_leaves_nothing_behind(qcrx, decode):
    form = "--mcs 9 --prbs 1 --rv 0,2"
    payloads, llr = transmit(qcrx, form, 1100, esn0_db=1)
    lost = [5, 1030]
    llr.reshape(1100, -1)[lost] = np.random.default_rng(2).normal(0, 20, (2, 2 * llr.shape[1]))
    result = decode(form, llr)
    right = (np.frombuffer(result.stdout, np.uint8) == np.frombuffer(payloads, np.uint8)).reshape(1100, -1).all(axis=1)
    assert list(np.flatnonzero(~right)) == lost
    assert [verdict["frame"] for verdict in result.verdicts if not verdict["ok"]] == lost
    assert "2 of 1100 frames failed" in result.stderr


def test_silence_fails_and_a_block_of_zeros_does_not(decode):
    assert decode(SIZES, np.zeros(2100, "<f4")).summary["frames_failed"] == 1
    result = decode(SIZES, np.full(2100, 4, "<f4"))
    assert result.stdout == bytes(125) and result.summary["frames_failed"] == 0


@pytest.mark.parametrize("scrambling", ["--rnti 0x4601 --n-id 500", f"--c-init {(0x4601 << 15) + 500}"])
def test_scrambling_is_the_standards_and_is_undone(qcrx, decode, scrambling):
    assert encode(qcrx, f"{SIZES} {scrambling}", bytes(125)).hex().startswith("661216f0")
    payloads, llr = transmit(qcrx, f"{SIZES} {scrambling}", 2, esn0_db=2)
    assert decode(f"{SIZES} {scrambling}", llr).stdout == payloads
    unscrambled = decode(f"{SIZES} --iterations 5", llr)
    assert unscrambled.summary["frames_failed"] == 2 and "the scrambling" in unscrambled.stderr


@pytest.mark.parametrize(("options", "kind", "factor"), [
    ("--format i8", "i1", 8), ("--format i16", "<i2", 8), ("--format i16 --llr-scale 0.01", "<i2", 800),
    ("--llr-scale auto", "<f4", 1e-4),
])
def test_llrs_may_have_any_format_and_scale(qcrx, decode, options, kind, factor):
    payloads, llr = transmit(qcrx, SIZES, 4, esn0_db=-0.5)
    assert decode(f"{SIZES} {options}", (llr * factor).astype(kind)).stdout == payloads


def test_repeats_are_summed_before_they_are_rounded_or_clipped(qcrx, decode):
    form = "--tb-size 24 --target-rate 30/1024 --qm 1 --n-sent 32000"  # About 100 times round the buffer.
    signs = 1 - 2.0 * unpack(encode(qcrx, form, b"abc"), 32000)
    too_faint_to_round = signs / 32
    clipping_would_flip = signs * np.where(np.arange(32000) < 8000, 100, -20)
    for llr in (too_faint_to_round, clipping_would_flip):
        assert decode(form, llr.astype("<f4")).stdout == b"abc"


def test_a_wrong_scale_is_named_as_the_cause(qcrx, decode):
    assert "--llr-scale auto" in decode(SIZES, transmit(qcrx, SIZES, 2, esn0_db=0)[1] / 100).stderr


@pytest.mark.parametrize(("allocation", "tb_size", "n_sent", "code_blocks"), [
    ("--mcs 27 --mcs-table 256qam --prbs 273 --layers 4", 1277992, 1362816, 152),
    ("--mcs 26 --mcs-table 2 --prbs 273 --layers 3 --symbols 12 --dmrs-res 6", 803304, 904176, 96),
    ("--mcs 5 --prbs 2 --overhead-res 18 --dmrs-res 18", 192, 600, 1),
    ("--mcs 30 --prbs 10 --tb-size 2472 --target-rate 434/1024", 2472, 6240, 1),
])
def test_an_allocation_gives_the_sizes(qcrx, allocation, tb_size, n_sent, code_blocks):
    sizes = info(qcrx, allocation)
    assert (sizes["tb_size"], sizes["n_sent"], sizes["code_blocks"]) == (tb_size, n_sent, code_blocks)


def test_one_ini_file_serves_both_ends(qcrx, decode, tmp_path):
    (tmp_path / "link.ini").write_text("[nr]\nmcs = 9\nprbs = 4\nrv = 0,2\nc-init = 0x10\n[decoder]\niterations = 3\n")
    payloads, llr = transmit(qcrx, f"-c {tmp_path}/link.ini", 2, esn0_db=5)
    assert decode("--mcs 9 --prbs 4 --rv 0,2 --c-init 16", llr).stdout == payloads
    assert decode(f"-c {tmp_path}/link.ini --no-early-stop", llr).summary["iterations_mean"] == 3


@pytest.mark.smoke
def test_the_blocks_before_a_fault_in_the_input_are_written(qcrx, decode):
    form = f"{SIZES} --rv 0,1"
    payloads, llr = transmit(qcrx, form, 2, esn0_db=3)
    cut = qcrx.run("nr", "encode", *form.split(), *PIPES, input=payloads[:-1], status=2)
    assert cut.stdout == encode(qcrx, form, payloads[:125]) and "ends inside frame 1" in cut.stderr

    spoilt = llr.copy()
    spoilt[3, 7] = np.nan
    for values, words in [(llr[:3], "ends inside frame 1"), (spoilt, "NaN in frame 1 at LLR 2107")]:
        result = decode(form, values, status=2)
        assert result.stdout == payloads[:125] and words in result.stderr
        assert (result.summary["frames"], result.summary["complete"]) == (1, False)


@pytest.mark.parametrize("arguments", ["encode --output in", "decode --output in", "decode --output out --verdicts in"])
def test_the_input_is_never_overwritten(qcrx, tmp_path, arguments):
    (tmp_path / "in").write_bytes(b"precious")
    qcrx.error("nr", *arguments.split(), *SIZES.split(), "--input", "in", cwd=tmp_path)
    assert (tmp_path / "in").read_bytes() == b"precious"


@pytest.mark.parametrize(("form", "words"), [
    ("", "--tb-size is required, unless --mcs and --prbs"),
    ("--tb-size 1000 --qm 2 --n-sent 2000", "--target-rate is required"),
    (f"{SIZES} --target-rate 658", "between 0 and 1"),
    (f"{SIZES} --target-rate 1/0", "between 0 and 1"),
    (f"{SIZES} --qm 3", "--qm"),
    (f"{SIZES} --layers 5", "--layers"),
    (f"{SIZES} --n-sent 2101", "multiple"),
    (f"{SIZES} --tb-size 8457", "--tb-size"),
    (f"{SIZES} --rv 0,4", "0, 1, 2 or 3"),
    (f"{SIZES} --rv 0,", "not a number"),
    (f"{SIZES} --n-ref 100", "Nref must be above"),
    (f"{SIZES} --prbs 10", "--prbs 10 is part of an allocation"),
    (f"{SIZES} --rnti 1", "both --rnti and --n-id"),
    (f"{SIZES} --rnti 0x10000 --n-id 1", "from 0 to 65535"),
    (f"{SIZES} --rnti 1 --n-id 1 --c-init 5", "--c-init stands for"),
    ("--mcs 5", "--prbs is required"),
    ("--mcs 5 --prbs 276", "--prbs"),
    ("--mcs 29 --prbs 10", "reserved"),
    ("--mcs 5 --prbs 10 --mcs-table 7", "must be 64qam"),
    ("--mcs 5 --prbs 10 --qm 4", "--qm 4 contradicts the allocation, which gives 2"),
])
def test_a_bad_format_gets_one_line_that_names_the_rule(qcrx, tmp_path, form, words):
    for command in ["encode", "decode"]:
        assert words in qcrx.error("nr", command, *form.split(), "--input", "-", "--output", "out", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_family_lists_its_commands(qcrx):
    names = re.findall(r"^  nr (\w+)  ", qcrx.run("nr", "--help").stdout.decode(), re.MULTILINE)
    assert names == ["encode", "decode", "info"]
    for name in names:
        text = qcrx.run("nr", name, "--help").stdout
        assert text.startswith(f"Usage: qcrx nr {name} ".encode()) and text == qcrx.run("help", "nr", name).stdout
    assert "did you mean 'decode'" in qcrx.error("nr", "decdoe")
    assert "no command given after nr" in qcrx.error("nr")


def test_the_manual_shows_what_info_prints(qcrx):
    page = (ROOT / "docs" / "nr.md").read_text()
    command, shown = re.search(r"```console\n\$ qcrx (.*?)\n(.*?)```", page, re.DOTALL).groups()
    assert qcrx.run(*shlex.split(command)).stdout.decode() == shown
