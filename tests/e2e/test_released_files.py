"""Files that a release read or wrote open whole in every later one. Nothing under tests/released may change."""

import hashlib

import pytest
from conftest import ROOT

FIRST = ROOT / "tests" / "released" / "0.1.0"
SECOND = ROOT / "tests" / "released" / "0.2.0"


def test_a_configuration(qcrx):
    result = qcrx.run("rx", "-c", "link.ini", "--input", "recorded.sigmf-meta", "--output", "-", cwd=FIRST)
    assert result.stdout == (FIRST / "recorded.expected").read_bytes()


def test_a_wifi_configuration(qcrx):
    summary = qcrx.json("rx", "-c", SECOND / "wifi.ini", "--input", SECOND / "mcs-7-threshold.sigmf-meta",
                        "--output", "/dev/null", "--summary", "-")
    assert [row["packets"] for row in summary] == [4]


@pytest.mark.parametrize(("manifest", "n_frames"), [
    (FIRST / "recorded.ini", 48), (FIRST / "llr.ini", 64),
    (SECOND / "harq.ini", 2), (SECOND / "mcs-7-threshold.ini", 4),
])
def test_a_manifest(qcrx, manifest, n_frames):
    [row] = qcrx.json("replay", manifest, "--json")
    assert (row["passed"], row["frames"], row["ber"]) == (True, n_frames, 0)


# Each digest is of the matrix as that release exported it.
@pytest.mark.parametrize(("table", "options", "digest"), [
    ("qc-table.txt", [], "fcb5d152ee6e1946"),
    ("dvb-table.txt", [], "1d9ea59673ab8789"),
    ("nr-table.txt", ["--lifting", 52], "df36c1f899c46904"),
])
def test_a_code_table(qcrx, table, options, digest):
    assert hashlib.sha256(qcrx.run("code", "export", FIRST / table, *options).stdout).hexdigest().startswith(digest)
