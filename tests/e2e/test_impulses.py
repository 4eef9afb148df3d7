"""Impulses while the carrier is sought must not pass for its symbol clock."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("given", [(), ("--symbol-rate", 125e3)], ids=["blind", "given"])
def test_the_right_carrier_is_found(qcrx, tmp_path, given, seed):
    rate = ("--sample-rate", 296250)
    made = qcrx.run("tx", *rate, "--symbol-rate", 125e3, "--modcod", "qpsk-1/4", "--frames", 4, "--esn0", 0,
                    "--output", "-")
    samples = np.frombuffer(made.stdout, np.complex64).copy()
    samples[np.random.default_rng(seed).integers(0, len(samples), 50)] = 30
    qcrx.run("rx", *rate, *given, "--input", "-", "--output", "-", "--summary", tmp_path / "summary",
             input=samples.tobytes())
    summary = json.loads((tmp_path / "summary").read_text())
    assert summary["symbol_rate_hz"] == pytest.approx(125e3, abs=1)
    assert summary["frames"] - summary["frames_failed"] >= 3  # An impulse may still hide a header.
