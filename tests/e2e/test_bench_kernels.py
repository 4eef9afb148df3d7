"""qcrx bench --kernels, on whichever back end there is."""

import pytest

TWINS = ["scan", "compaction", "row-sums", "graph-transform", "syndromes", "dense-product", "four-cycles"]


def test_every_kernel_is_timed_on_the_code_given(qcrx):
    rows = qcrx.json("bench", "--kernels", "--code", "wifi-648-1/2", "--seconds", "0.001", "--json")
    by_name = {row["kernel"]: row for row in rows}
    assert set(by_name) == set(TWINS + ["cub-scan"] * (rows[0]["backend"] == "cuda"))
    assert by_name["graph-transform"]["items"] == 88 * 27
    for row in rows:
        assert row["items_per_s"] == pytest.approx(1e6 * row["items"] / row["latency_us"], rel=1e-3)


@pytest.mark.parametrize("option", ["--batch=4", "--iterations=5", "--receiver"])
def test_options_that_would_change_nothing_are_refused(qcrx, option):
    line = qcrx.error("bench", "--kernels", option)
    assert option.split("=")[0] in line
    assert "--kernels" in line
