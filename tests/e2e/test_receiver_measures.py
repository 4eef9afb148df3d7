"""bench --receiver, and the scripts that measure a live receiver. Only their verdicts on packets are tested."""

import json
import os
import subprocess

import pytest


def test_the_benchmark_checks_every_packet(qcrx):
    *_, total = qcrx.json("bench", "--receiver", "--seconds", 0.001, "--json")
    assert total["packets_right"] == total["packets_sent"] == total["packets"] > 0 == total["packets_wrong"]


def test_the_benchmark_counts_missing_packets(qcrx):
    *_, total = qcrx.json("bench", "--receiver", "--seconds", 0.001, "--esn0", 5, "--json", status=1)
    assert total["packets_right"] == 0 < total["packets_sent"]


@pytest.mark.parametrize(("options", "passes"), [([], True), (["--payload", "bbframe"], False)])
def test_line_rate_checks_every_packet(qcrx, root, options, passes):
    if len(qcrx.command) > 1:
        pytest.skip("the script takes no emulator")
    run = subprocess.run([root / "scripts" / "line-rate", "--symbol-rate=20e6", "--sps=1.25", "--format=ci8",
                          "--seconds=0.01", *options], env=os.environ | {"QCRX": qcrx.command[0]},
                         stdout=subprocess.PIPE, timeout=300, check=False)
    assert (json.loads(run.stdout)["passed"], run.returncode) == (passes, 0 if passes else 1)
