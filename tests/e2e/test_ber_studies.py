"""qcrx ber for studies: several curves, saved results, checkpoints, failed frames and several devices."""

import csv
import json
import math
import time
from xml.etree import ElementTree

import numpy as np
import pytest

BER = ("ber", "--backend", "cpu", "--threads", 1, "--code", "ccsds-tc-128", "--iterations", 10, "--frame-errors", 20)
NR_BER = (*BER[:5], *BER[7:])
COUNTS = ("frames", "frame_errors", "undetected_errors", "bit_errors")


def plot_words(path):
    return {text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


def counts(points):
    return [tuple(point[key] for key in COUNTS) for point in points]


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_seed_gives_the_counts_of_the_first_release(qcrx, root):
    released = [json.loads(line) for line in (root / "tests/released/0.1.0/ber.json").read_text().splitlines()]
    points = qcrx.json(*BER, "--ebn0", "1:4:1", "--seed", 7, "--json")
    assert [{key: point[key] for key in old} for point, old in zip(points, released, strict=True)] == released


def test_esn0_is_the_same_channel_on_another_axis(qcrx, tmp_path):
    sweep = (*BER, "--modulation", "16qam", "--json")  # 2 message bits a symbol
    [point] = qcrx.json(*sweep, "--esn0", 8, "--plot", tmp_path / "curve.svg")
    assert (point["esn0_db"], point["ebn0_db"]) == (8, pytest.approx(8 - 10 * math.log10(2)))
    assert counts(qcrx.json(*sweep, "--ebn0", point["ebn0_db"])) == counts([point])
    assert "Es/N0 (dB)" in plot_words(tmp_path / "curve.svg")


@pytest.mark.smoke
def test_lists_give_a_curve_for_each_combination(qcrx, tmp_path):
    codes, algorithms = ["ccsds-tc-128", "nr-bg2-4"], ["min-sum", "spa"]
    sweep = (*BER, "--ebn0", "1,0.5", "--code", ",".join(codes), "--algorithm", ",".join(algorithms))
    alone = [point for code in codes for algorithm in algorithms
             for point in qcrx.json(*sweep, "--code", code, "--algorithm", algorithm, "--json")]
    assert qcrx.json(*sweep, "--json") == [point | {"curve": i // 2} for i, point in enumerate(alone)]

    table = qcrx.run(*sweep, "--plot", tmp_path / "curves.svg").stdout.decode().splitlines()
    labels = [f"{code}, {algorithm}" for code in codes for algorithm in algorithms]
    assert [line.split("  ")[0] for line in table[1::2]] == labels
    assert {*labels, "Frame error rate", "Bit error rate"} <= plot_words(tmp_path / "curves.svg")


@pytest.mark.parametrize(("lists", "curves"), [
    ("--algorithm spa,min-sum --scale 0.7,0.8",
     ["--algorithm spa", "--algorithm min-sum --scale 0.7", "--algorithm min-sum --scale 0.8"]),
    ("--channel awgn,rayleigh --coherence 2,8",
     ["--channel awgn", "--channel rayleigh --coherence 2", "--channel rayleigh --coherence 8"]),
])
def test_an_option_leaves_alone_the_curves_that_it_is_not_for(qcrx, lists, curves):
    sweep = (*BER, "--ebn0", 1, "--json")
    alone = [qcrx.json(*sweep, *curve.split())[0] | {"curve": i} for i, curve in enumerate(curves)]
    assert qcrx.json(*sweep, *lists.split()) == alone


@pytest.mark.parametrize("devices", ["0", "0,0,0"])
def test_each_curve_ends_with_its_first_point_below_min_fer(qcrx, devices):
    sweep = (*BER, "--modulation", "qpsk,8psk", "--esn0", "2:9:1", "--max-frames", 500, "--json")
    whole = qcrx.json(*sweep)
    expected = [point for i, point in enumerate(whole) if all(earlier["fer"] >= 0.05 for earlier in whole[i - i % 8:i])]
    assert qcrx.json(*sweep, "--min-fer", 0.05, "--devices", devices) == expected
    assert 4 < len(expected) < 14


def test_a_code_that_is_named_twice_gets_a_hint(qcrx):
    assert "commas" in qcrx.run(*BER, "--code", "nr-bg2-4", "--ebn0", 0).stderr


def test_csv_holds_what_json_does(qcrx, tmp_path):
    matrix = tmp_path / 'a "b", c.alist'
    matrix.write_bytes(qcrx.run("code", "export", "ccsds-tc-128").stdout)
    points = qcrx.json(*BER, "--code", matrix, "--ebn0", "1,2", "--json", "--csv", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        for row, point in zip(csv.DictReader(file), points, strict=True):
            assert {key: cell if isinstance(point[key], str) else json.loads(cell or "null")
                    for key, cell in row.items()} == point
    assert qcrx.run(*BER, "--code", matrix, "--ebn0", "1,2", "--csv", "-").stdout == (tmp_path / "out.csv").read_bytes()
    read_back = qcrx.json("ber", tmp_path / "out.csv", "--json")
    assert read_back == [point | {"file": str(tmp_path / "out.csv")} for point in points]


@pytest.mark.parametrize("options", [
    "--code nr-bg2-8 --rows 12 --k-info 72 --n-sent 144 --scale 0.8 --schedule flooding --no-early-stop --seed 1e19",
    "--modulation 8psk --channel rayleigh --coherence 4 --interleaver random --demapper max-log --offset 0.3",
    "--code wifi-648-1/2 --convolutional --iterations 3",
    "--mcs 9 --mcs-table 256qam --prbs 3 --symbols 10 --rv 0,2 --channel rayleigh --max-frames 30",
])
def test_a_result_holds_enough_to_repeat_it(qcrx, options):
    is_nr = "--mcs" in options
    point = qcrx.json(*(NR_BER if is_nr else BER), "--ebn0", "0,1", *options.split(), "--json")[1]
    derived = ["k", "code_digest", "axis", *(["code", "modulation", "n_sent", "target_rate"] if is_nr else [])]
    keys = list(point)
    settings = ["code", "backend", *keys[keys.index("point"):keys.index("version")], "max_frames"]
    flags = [f"--{key.replace('_', '-')}={point[key]}" for key in settings
             if point[key] is not None and key not in derived]
    flags += ["--frame-errors", point["max_frame_errors"], "--ebn0", point["ebn0_db"]]
    assert qcrx.json("ber", *flags, "--json") == [point]


def test_the_digest_follows_the_matrix_and_not_its_name(qcrx, tmp_path):
    def digest(code, name):
        (tmp_path / name).write_bytes(qcrx.run("code", "export", code).stdout)
        return qcrx.json(*BER, "--code", tmp_path / name, "--ebn0", -5, "--json")[0]["code_digest"]

    first = digest("wimax-576-2/3a", "h.alist")
    assert digest("wimax-576-2/3a", "copy.alist") == first != digest("wimax-576-2/3b", "h.alist")


@pytest.mark.smoke
@pytest.mark.parametrize("options", ["--ebn0 1:4:1", "--ebn0 1,2 --code wifi-648-1/2 --convolutional --max-frames 600"])
def test_several_devices_give_the_counts_of_one(qcrx, options):
    sweep = (*BER, *options.split(), "--json")
    assert qcrx.json(*sweep, "--devices", "0,0,0") == qcrx.json(*sweep, "--devices", "all") == qcrx.json(*sweep)


def folder_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def saved_frames(checkpoint):
    lines = checkpoint.read_text().splitlines() if checkpoint.exists() else []
    return sum(int(line.split()[4]) for line in lines if line.startswith("point"))


def test_a_killed_sweep_goes_on_to_the_counts_of_an_unbroken_one(qcrx, tmp_path):
    checkpoint = tmp_path / "sweep.ckpt"
    sweep = (*BER, "--ebn0", "3.5,3", "--frame-errors", 0, "--max-failed", "1M", "--json")
    resumable = (*sweep, "--checkpoint", checkpoint, "--failed-frames", tmp_path / "resumed")
    for devices in ("0", "0,0", "0"):
        before = saved_frames(checkpoint)
        process = qcrx.start(*resumable, "--max-frames", "1e15", "--devices", devices)
        while saved_frames(checkpoint) == before:
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(0.05)  # For failed frames that the checkpoint does not know.
        process.kill()
        process.wait()

    limit = ("--max-frames", saved_frames(checkpoint) + 1234)
    resumed = qcrx.run(*resumable, *limit)
    assert "going on from" in resumed.stderr
    assert resumed.stdout == qcrx.run(*sweep, *limit, "--failed-frames", tmp_path / "unbroken").stdout
    assert folder_bytes(tmp_path / "resumed") == folder_bytes(tmp_path / "unbroken")


@pytest.mark.parametrize("code", ["ccsds-tc-128", "wifi-648-1/2 --convolutional --iterations 3"])
def test_higher_limits_and_more_points_go_on_from_a_checkpoint(qcrx, tmp_path, code):
    sweep = (*BER, "--code", *code.split(), "--json")
    for more in ("--ebn0 2,4 --max-frames 100", "--ebn0 2,4 --max-frames 300", "--ebn0 2,4,1 --max-frames 300",
                 "--ebn0 2,4,1 --max-frames 500 --frame-errors 45", "--ebn0 2,4,1 --max-frames 500 --frame-errors 45"):
        assert qcrx.json(*sweep, *more.split(), "--checkpoint", tmp_path / "ckpt") == qcrx.json(*sweep, *more.split())


@pytest.mark.parametrize(("change", "words"), [
    ("--seed 2", "--seed 1, but this sweep has 2"),
    ("--iterations 10,6", "--iterations 5, but this sweep has 6"),
    ("--iterations 10", "more curves"),
    ("--code nr-bg2-4", "--code ccsds-tc-128"),
    ("--modulation qpsk", "--modulation bpsk"),
    ("--no-early-stop", "--no-early-stop"),
    ("--ebn0 1,3", "--ebn0 must keep 2 dB as point 1"),
    ("--ebn0 1", "--ebn0 must keep 2 dB"),
    ("--frame-errors 19", "higher --frame-errors"),
    ("--max-frames 10", "higher --max-frames"),
])
def test_a_checkpoint_of_other_settings_is_refused_and_kept(qcrx, tmp_path, change, words):
    sweep = (*BER, "--ebn0", "1,2", "--iterations", "10,5", "--checkpoint", tmp_path / "ck", "--csv", tmp_path / "csv")
    qcrx.run(*sweep)
    before = folder_bytes(tmp_path)
    assert words in qcrx.error(*sweep, *change.split())
    assert folder_bytes(tmp_path) == before


def test_only_a_whole_checkpoint_is_read(qcrx, tmp_path):
    path = tmp_path / "ckpt"
    sweep = (*BER, "--ebn0", 1, "--checkpoint", path)
    qcrx.run(*sweep)
    text = path.read_text()
    cut, altered = text[:-30], text.replace(" 20 ", " 21 ")
    for content, words in ((cut, "damaged"), (altered, "damaged"), ("notes", "not a checkpoint")):
        path.write_text(content)
        assert words in qcrx.error(*sweep)
        assert path.read_text() == content


@pytest.mark.smoke
def test_failed_frames_fail_again_in_decode(qcrx, tmp_path):
    keeping = ("--failed-frames", tmp_path, "--max-failed", 15)
    [point] = qcrx.json(*BER, "--ebn0", 2.5, *keeping, "--devices", "0,0", "--json")
    name = str(tmp_path / point["failed_name"])
    frames, bit_errors, _, _ = np.loadtxt(name + ".txt", int).T
    assert len(frames) == point["failed_kept"] == 15
    assert np.fromfile(name + ".i8", np.int8).size == 15 * point["n_sent"]
    decoded = qcrx.run("decode", *BER[1:-2], "--input", name + ".i8", "--format", "i8", "--output", "-").stdout
    wrong = np.unpackbits(np.frombuffer(decoded, np.uint8) ^ np.fromfile(name + ".bin", np.uint8))
    assert wrong.reshape(15, -1).sum(axis=1).tolist() == bit_errors.tolist()
    [to_last_kept] = qcrx.json(*BER, "--ebn0", 2.5, "--frame-errors", 15, "--json")
    assert (frames[-1] + 1, bit_errors.sum()) == (to_last_kept["frames"], to_last_kept["bit_errors"])


def test_failed_transport_blocks_fail_again_in_nr_decode(qcrx, tmp_path):
    block = ("--prbs", 2, "--rv", "0,2")
    sweep = (*NR_BER, *block, "--mcs", "9,12", "--esn0", -1, "--max-frames", 100)
    assert qcrx.run(*sweep).stdout.decode().splitlines()[2].startswith("mcs 12")
    point = qcrx.json(*sweep, "--failed-frames", tmp_path, "--json")[1]
    name = str(tmp_path / point["failed_name"])
    qcrx.run("nr", "decode", *NR_BER[1:-2], *block, "--mcs", 12, "--input", name + ".i8", "--format", "i8",
             "--output", tmp_path / "decoded")
    wrong = np.unpackbits(np.fromfile(tmp_path / "decoded", np.uint8) ^ np.fromfile(name + ".bin", np.uint8))
    assert wrong.sum() == point["bit_errors"] > 0


@pytest.mark.parametrize(("options", "words"), [
    ("", "--ebn0 or --esn0 is required"),
    ("--ebn0 1 --esn0 1", "only one"),
    ("--ebn0 1,2,1", "twice"),
    ("--ebn0 1,", "--ebn0"),
    ("--ebn0 9 --max-frames 1e15 --code ccsds-tc-128,turbo", "turbo"),
    ("--ebn0 1 --algorithm spa,bp", "must be one of"),
    ("--ebn0 1 --algorithm spa --scale 0.8", "is for min-sum"),
    ("--ebn0 1 --coherence 8", "needs --channel rayleigh"),
    ("--ebn0 1 --device 0,1", "--devices"),
    ("--ebn0 1 --threads 1,2", "one value"),
    ("--ebn0 1 --devices 0,1", "back end is cpu"),
    ("--ebn0 1 --devices some", "give all"),
    ("--ebn0 1 --max-failed 5", "needs --failed-frames"),
    ("--ebn0 1 --failed-frames /dev/null", "needs a folder"),
    ("--ebn0 1 --failed-frames kept --code wifi-648-1/2 --convolutional", "not for --convolutional"),
    ("--ebn0 1 --checkpoint .", "plain file"),
    ("--ebn0 1 --json --csv -", "stdout"),
    ("--ebn0 1 saved.json", "saved results"),
])
def test_a_bad_study_is_refused_at_once(qcrx, tmp_path, options, words):
    assert words in qcrx.error(*BER, *options.split(), cwd=tmp_path)


def test_saved_curves_share_a_table_and_a_plot(qcrx, root, tmp_path):
    (tmp_path / "old.json").write_bytes((root / "tests/released/0.1.0/ber.json").read_bytes())
    points = qcrx.json(*BER, "--ebn0", "1,2", "--json", "--csv", tmp_path / "new.csv")
    (tmp_path / "list.json").write_text(json.dumps(points, indent=1))
    files = ("old.json", "new.csv", "list.json")
    table = qcrx.run("ber", *files, "--plot", "all.svg", cwd=tmp_path).stdout.decode().splitlines()
    assert [line.split()[0] for line in table[1:]] == ["old.json"] * 4 + ["new.csv"] * 2 + ["list.json"] * 2
    assert {"ccsds-tc-128", *files} <= plot_words(tmp_path / "all.svg")
    assert "overwrite" in qcrx.error("ber", "new.csv", "--csv", "new.csv", cwd=tmp_path)


@pytest.mark.parametrize(("options", "axis"), [
    ("--code wifi-648-1/2 --ebn0 9", "Information Gb/s"),
    ("--code wifi-648-1/2 --sweep batch --batch 4 --ebn0 9", "Median latency of a batch (microseconds)"),
    ("--code wimax-576-2/3a --sweep codes --ebn0 9", "Edges of the code's graph"),
    ("--mcs 5 --prbs 2 --esn0 9", "Median latency (microseconds)"),
])
def test_saved_benchmarks_of_two_cards_share_a_plot(qcrx, tmp_path, options, axis):
    rows = qcrx.json("bench", *BER[1:5], "--seconds", 0.001, *options.split(), "--json")
    files = [save(tmp_path / card, [row | {"device": card} for row in rows]) for card in ("Card A", "Card B")]
    qcrx.run("bench", *files, "--plot", tmp_path / "cards.svg")
    assert {"Card A", "Card B", axis} <= plot_words(tmp_path / "cards.svg")


def test_a_benchmark_of_the_first_release_is_plotted(qcrx, root, tmp_path):
    qcrx.run("bench", root / "tests/released/0.1.0/bench.json", "--plot", tmp_path / "old.svg")
    assert "wifi-648-1/2, R 0.50" in plot_words(tmp_path / "old.svg")


@pytest.mark.parametrize("command", ["ber", "bench"])
@pytest.mark.parametrize(("content", "words"), [
    ("", "no results"), ('{"a": 1}\n{"fer": ', "saved:2:"), ("[1]", "object"), ('{"code": "x"}', "is not from qcrx"),
    ("a,b\n1,2,3\n", "row 1"), (" Eb/N0 frames\n 1.00 20\n", "neither JSON nor CSV"),
])
def test_what_is_not_a_saved_result_is_refused(qcrx, tmp_path, command, content, words):
    (tmp_path / "saved").write_text(content)
    assert words in qcrx.error(command, tmp_path / "saved", "--plot", tmp_path / "out.svg")
