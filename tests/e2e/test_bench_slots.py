"""qcrx bench --slot, on whichever back end there is."""

import pytest


def bench(qcrx, options):
    [row] = qcrx.json("bench", *options.split(), "--seconds", "0.001", "--json")
    return row


@pytest.mark.parametrize(("name", "code_blocks", "info_bits"), [
    ("273-prbs-2-layers", 43, 360488), ("273-prbs", 22, 180376), ("106-prbs", 2, 10760),
])
def test_a_named_slot_has_its_published_size_and_decodes(qcrx, name, code_blocks, info_bits):
    row = bench(qcrx, f"--slot {name}")
    assert (row["code_blocks"], row["info_bits"], row["esn0_db"], row["harq"]) == (code_blocks, info_bits, 30, True)
    assert row["bler"] == 0 and row["blocks"] >= 4
    assert 0 < row["latency_us"] <= row["latency_p99_us"] <= row["latency_max_us"]


def test_cells_of_unlike_blocks_decode_alike_from_every_type_of_llr(qcrx):
    load = "--slot 2x20:4,30:20:2 --cells 6 --cells-per-call 2 --esn0 16 --c-init 5"
    rows = [bench(qcrx, f"{load} --llr-type {kind}") for kind in ["i8", "i16", "f32 --no-harq"]]
    for row in rows:
        assert [(part["count"], part["qm"], part["layers"]) for part in row["parts"]] == [(2, 2, 1), (1, 6, 2)]
        assert row["bler"] == 0 and row["iterations_mean"] == pytest.approx(rows[0]["iterations_mean"], rel=0.1)
        assert row["cells_in_real_time"] == pytest.approx(6 * 500 / row["period_us"], rel=1e-3)
        assert row["info_gbps"] == pytest.approx(6e-3 * row["info_bits"] / row["period_us"], rel=1e-3)


def test_the_margin_is_over_the_level_that_loses_one_block_in_ten(qcrx):
    at_threshold = bench(qcrx, "--mcs 13 --prbs 4 --margin 0")
    assert 0.05 < at_threshold["bler"] < 0.2 and at_threshold["undetected_errors"] <= 1
    above = bench(qcrx, "--mcs 13 --prbs 4")
    assert above["esn0_db"] == pytest.approx(at_threshold["esn0_db"] + 1) and above["bler"] < 0.01


@pytest.mark.parametrize(("options", "words"), [
    ("--slot larges", "did you mean 'largest'"),
    ("--slot 10:5,7", "'7' is not of the form"),
    ("--slot 0x10:5", "count of blocks"),
    ("--slot 10:5,300:5", "in '300:5'"),
    ("--slot largest --prbs 10", "--prbs 10 is not for a named slot"),
    ("--slot 10:5 --mcs 3", "not for it"),
    ("--mcs 3", "--prbs is required"),
    ("--slot largest --esn0 3 --margin 1", "give only one"),
    ("--slot largest --cells 3 --cells-per-call 2", "must divide"),
    ("--slot 1000x273:27:4", "the most is 8192"),
    ("--slot largest --cells 256 --llr-type f32", "more than 1 GiB"),
    ("--slot largest --backend cpu --memory device", "is for a GPU"),
    ("--slot largest --batch 4", "--batch 4 is not for a slot"),
    ("--code ccsds-tc-128 --cells 2", "--cells 2 is only for a slot"),
    ("--code ccsds-tc-128 --esn0 2", "--esn0 2 is only for --receiver or a slot"),
])
def test_a_slot_that_cannot_be_timed_gets_one_line(qcrx, options, words):
    assert words in qcrx.error("bench", *options.split())
