"""Carriers with more phase noise than a first attempt follows: a stronger signal never does worse."""

import random
from pathlib import Path

import pytest

CONF = Path(__file__).resolve().parents[2] / "conf"
RATES = ("--sample-rate", "2M", "--symbol-rate", "1M", "--format", "cf32")


def through(qcrx, payload, link, *channel):
    samples = qcrx.run("tx", *RATES, *link, *channel, "--input", "-", "--output", "-", input=payload).stdout
    return qcrx.run("rx", *RATES, *link, "--backend", "cpu", "--input", "-", "--output", "-", input=samples).stdout


@pytest.mark.parametrize("modcod, walk_deg, least_db", [("qpsk-1/2:short:pilots", 2.5, 4), ("8psk-3/4:short", 1.5, 13),
                                                        ("32apsk-4/5:short:pilots", 1.5, 18)])
def test_dvbs2(qcrx, modcod, walk_deg, least_db):
    draw = random.Random(1)
    stream = b"".join(b"\x47\x01\x00\x10" + draw.randbytes(184) for _ in range(40))
    for esn0_db in (least_db, 26, 40):
        received = through(qcrx, stream, (), "--modcod", modcod, "--phase-noise", walk_deg, "--esn0", esn0_db)
        assert stream in received, esn0_db


@pytest.mark.parametrize("preset, packet_bytes, least_db", [("wifi-qpsk", 121, 5), ("ccsds-c2-qpsk", 892, 9),
                                                            ("ccsds-c2-oqpsk", 892, 9)])
def test_framed(qcrx, preset, packet_bytes, least_db):
    payload = random.Random(1).randbytes(12 * packet_bytes)
    for esn0_db in (least_db, 20, 40):
        received = through(qcrx, payload, ("-c", CONF / f"{preset}.ini"), "--phase-noise", 2.5, "--esn0", esn0_db)
        assert received == payload, esn0_db
