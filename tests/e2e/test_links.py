"""The link under `qcrx ber`, against references that share none of its code."""

import subprocess
import sys


def test_qam_and_rayleigh_fading_agree_with_numpy(qcrx, root):
    subprocess.run([sys.executable, root / "tests/tools/check-links", "--frames", "2500", "--backend", "cpu"],
                   check=True, cwd=root)


def test_published_block_error_rates_agree(qcrx, root, reference):
    subprocess.run([sys.executable, root / "tests/tools/check-bler", reference / "recordings/nr/bler.tsv",
                    "--every", "3", "--blocks", "250", "--backend", "cpu"], check=True, cwd=root)


def test_longer_fades_cost_more(qcrx):
    rows = qcrx.json("ber", "--backend", "cpu", "--code", "ccsds-tc-128", "--channel", "rayleigh", "--ebn0", 8,
                     "--coherence", "1,32,frame", "--iterations", 10, "--max-frames", 1000, "--json")
    assert [row["coherence"] for row in rows] == [1, 32, "frame"]
    assert rows[0]["fer_high"] < rows[1]["fer_low"] < rows[1]["fer_high"] < rows[2]["fer_low"]
