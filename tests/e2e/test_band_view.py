"""A band as people see it: the live view in a browser, and qcrx scan --plot."""

import json
import os
import re
import shutil
import subprocess
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from browser import browsing
from rx_helpers import wait_for
from test_live_view import fetch, status_of

np = pytest.importorskip("numpy")

SAMPLE_RATE_HZ = 2e6
N_SAMPLES = 1 << 20
CARRIERS = [(-600e3, 400e3, "qpsk-1/2"), (100e3, 250e3, "8psk-3/4"), (600e3, 333e3, "16apsk-3/4")]
BAND_FLAGS = ["--format", "cf32", "--sample-rate", SAMPLE_RATE_HZ, "--backend", "cpu"]


@pytest.fixture
def band(qcrx):
    samples = 0.03 * np.random.default_rng(1).standard_normal(2 * N_SAMPLES, np.float32)
    for offset_hz, baud, mode in CARRIERS:
        sent = qcrx.run("tx", "--output=-", f"--sample-rate={SAMPLE_RATE_HZ}", f"--symbol-rate={baud}",
                        f"--frequency-offset={offset_hz}", f"--modcod={mode}:short:pilots", "--frames=55").stdout
        samples += np.frombuffer(sent, np.float32)[:len(samples)]
    return samples.tobytes()


@pytest.fixture
def port(qcrx, band):
    rx = qcrx.start("rx", "--input", "-", *BAND_FLAGS, "--carriers", "all", "--output", os.devnull, "--http", 0,
                    stdin=subprocess.PIPE)
    port = int(re.search(rb":(\d+)/", rx.stderr.readline())[1])
    rx.stdin.write(band)
    rx.stdin.flush()
    wait_for(lambda: [carrier["frames"] > 3 for carrier in status_of(port)["carriers"]] == 3 * [True])
    return port


def test_the_plots_show_the_band_and_one_carrier(port):
    def plots(query):
        return json.loads(fetch(port, f"/plots.json{query}").text)

    levels = np.array(plots("")["spectrum_db"])
    assert SAMPLE_RATE_HZ / len(levels) < 1500
    for offset_hz, _, _ in CARRIERS:
        assert levels[round((offset_hz / SAMPLE_RATE_HZ + 0.5) * len(levels))] > levels[:20].mean() + 15
    qpsk, apsk = (np.abs(np.array(plots(f"?carrier={n}")["symbols"]).view(complex)) for n in (0, 2))
    assert qpsk.min() > 0.7 and apsk.min() < 0.5
    for query in ("", "?carrier=3", "?carrier=-1", "?carrier=x", "?carrier"):
        assert (plots(query)["carrier"], plots(query)["symbols"]) == (None, [])


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_click_or_a_key_chooses_a_carrier(port, tmp_path):
    with browsing(f"http://127.0.0.1:{port}/", tmp_path) as page:
        def is_painted(canvas):
            pen = f"element('{canvas}').getContext('2d')"
            return page.evaluate(f"{pen}.getImageData(0, 0, 4096, 400).data.some(Boolean)")

        def await_carrier(index, mode):
            wait_for(lambda: page.texts("#mode") == [f"{mode} short pilots"] and page.evaluate("plotted.length"))
            assert page.texts("#chosen")[0].startswith(f"Carrier {index} at ")
            assert page.texts("[aria-pressed=true]")[0].startswith(f"{index} ")
            wait_for(lambda: page.texts("#errors") == [f"0 of {status_of(port)['carriers'][index]['frames']}"])

        await_carrier(0, "QPSK 1/2")
        assert page.texts("#labels button") == ["0 · 400 kBd QPSK 1/2", "1 · 250 kBd 8PSK 3/4",
                                                "2 · 333 kBd 16APSK 3/4"]
        assert is_painted("band-spectrum") and is_painted("waterfall")
        page.click(page.boxes("#labels button")[2])
        await_carrier(2, "16APSK 3/4")
        page.click(page.boxes("#waterfall")[0], 0.5 + CARRIERS[1][0] / SAMPLE_RATE_HZ)
        await_carrier(1, "8PSK 3/4")
        page.press("ArrowLeft")
        await_carrier(0, "QPSK 1/2")
        page.click(page.boxes("#rows tr")[1])
        await_carrier(1, "8PSK 3/4")

        page.call("Emulation.setDeviceMetricsOverride", width=320, height=700, deviceScaleFactor=1, mobile=False)
        wait_for(lambda: max(box["right"] for box in page.boxes("#labels button")) < 320)
        for a, b in combinations(page.boxes("#labels button"), 2):
            assert a["right"] <= b["left"] or a["top"] != b["top"]


def scan_plot(qcrx, tmp_path, samples):
    (tmp_path / "<band>").write_bytes(samples)
    qcrx.run("scan", "--input", tmp_path / "<band>", *BAND_FLAGS, "--plot", tmp_path / "band.svg")
    return ElementTree.parse(tmp_path / "band.svg").getroot()


def test_a_scan_draws_each_carrier_where_it_lies(qcrx, band, tmp_path):
    svg = scan_plot(qcrx, tmp_path, band)
    texts = [text.text for text in svg.findall("{*}text")]
    assert texts[0] == "3 carriers in <band>"
    assert texts[-3:] == ["0: 400 kBd, QPSK 1/2", "1: 250 kBd, 8PSK 3/4", "2: 333 kBd, 16APSK 3/4"]
    x, y = np.array(re.findall(r"[ML](\S+) ([\d.]+)", svg.findall("{*}path")[-1].get("d")), float).T
    shades = [(float(rect.get("x")), float(rect.get("width"))) for rect in svg.findall("{*}rect")[1:]]
    for (left, width), (offset_hz, _, _) in zip(shades, CARRIERS, strict=True):
        assert (left + width / 2 - x[0]) / (x[-1] - x[0]) == pytest.approx(0.5 + offset_hz / SAMPLE_RATE_HZ, abs=0.002)
    for (left, width), (next_left, _) in pairwise(shades):
        assert np.interp(left + width / 2, x, y) + 100 < np.interp((left + width + next_left) / 2, x, y)


@pytest.mark.parametrize("samples", [bytes(800), bytes(80000), 10000 * np.float32([np.nan, 3e38]).tobytes()],
                         ids=["short", "silent", "wild"])
def test_a_scan_of_nothing_still_draws(qcrx, tmp_path, samples):
    svg = scan_plot(qcrx, tmp_path, samples)
    assert svg.find("{*}text").text == "0 carriers in <band>"
    assert not re.search("nan|inf", (tmp_path / "band.svg").read_text())


def test_a_plot_that_cannot_be_written_stops_the_scan_at_once(qcrx, tmp_path):
    assert "SVG" in qcrx.error("scan", "--input", "/dev/zero", *BAND_FLAGS, "--plot", tmp_path / "band.png")
