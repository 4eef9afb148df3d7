"""What every command shares: help, flags, exit statuses and one-line errors."""

import json
import os
import re

import pytest


def test_every_command_has_help_with_no_option_twice(qcrx):
    overview = qcrx.run("--help").stdout.decode()
    names = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert "play" in names
    for name in names:
        text = qcrx.run(name, "--help").stdout.decode()
        assert text.startswith(f"Usage: qcrx {name} ")
        assert "(null)" not in text
        flags = re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)
        assert len(flags) == len(set(flags)), name


def test_version(qcrx):
    assert re.fullmatch(rb"qcrx \d+\.\d+\.\d+\n", qcrx.run("--version").stdout)


def test_devices_lists_every_gpu_or_says_that_there_is_none(qcrx):
    result = qcrx.run("devices", "--json")
    cards = [json.loads(line) for line in result.stdout.splitlines()]
    assert [card["index"] for card in cards] == list(range(len(cards)))
    assert all(card["sms"] > 0 and 0 < card["occupancy"] <= 1 for card in cards)
    assert cards or "GPU" in result.stderr


@pytest.mark.parametrize(("arguments", "words"), [
    ("", "no command"),
    ("paly", "did you mean 'play'"),
    ("play a", "--output DST is required"),
    ("play --output b", "an argument is missing"),
    ("play a b --output c", "unexpected argument 'b'"),
    ("play a --ouptut b", "did you mean --output"),
    ("play a -o b", "unknown option -o"),
    ("play a --output", "--output needs a value"),
    ("play a --output --loop 2", "--output needs a value"),
    ("play a --output=", "empty"),
    ("play a --output b --rate 1,5", "ambiguous"),
    ("play a --output b --rate -2M", "--rate -2M: must be from 1"),
    ("play a --output b --loop=1.5", "not a whole number"),
    ("play a --output b --format cs61", "did you mean 'cs16'"),
    ("play a --output b", "cannot open a: No such file"),
    ("play --output b -- --a", "cannot open --a"),
    ("play - --output absent/b", "cannot create absent/b"),
    ("play - --output tcp://127.0.0.1:1", "bad endpoint"),
    ("rx --input a --output - --summary -", "cannot both be stdout"),
    ("rx --input a --output - --status -", "cannot both be stdout"),
    ("tx --output - --sent -", "cannot both be stdout"),
    ("ber --code ccsds-tc-128 --ebn0 1 --backend cpu --device 1", "--device 1 names a GPU"),
    ("ber --code ccsds-tc-128 --ebn0 1 --backend cuda --simd off", "--simd off is for the CPU"),
    ("ber --code ccsds-tc-128 --ebn0 1 --plot a.png", "drawn as SVG"),
    ("bench --code ccsds-tc-128 --backend cpu --table-driven", "times a GPU kernel"),
    ("bench --code ccsds-tc-128 --schedule flooding --table-driven", "layered"),
    ("play \x1b[2J --output b", "cannot open ?[2J"),
])
def test_bad_usage_gets_one_line_and_writes_nothing(qcrx, tmp_path, arguments, words):
    assert words in qcrx.error(*arguments.split(), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_results_that_cannot_be_written_are_a_failure(qcrx):
    with open("/dev/full", "wb") as full:
        assert "No space left" in qcrx.error("--help", stdout=full, status=1)


def test_with_standard_streams_closed_no_message_lands_in_the_output(qcrx, tmp_path):
    (tmp_path / "in").write_bytes(bytes(9))
    qcrx.run("play", tmp_path / "in", "--output", tmp_path / "out", preexec_fn=lambda: os.closerange(1, 3))
    assert (tmp_path / "out").read_bytes() == bytes(8)
