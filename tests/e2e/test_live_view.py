"""qcrx rx --http."""

import contextlib
import html
import http.client
import json
import os
import re
import shutil
import socket
import subprocess

import pytest
from rx_helpers import Vector, wait_for

QPSK = Vector("dvbs2/qpsk-1_2")
MARKUP = "<img src=x onerror=alert(1)>"


def fetch(port, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method, path)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def status_of(port):
    return json.loads(fetch(port, "/status.json").text)


def start(qcrx, source, **options):
    rx = qcrx.start("rx", "--input", source, *QPSK.flags, "--output", os.devnull, "--backend", "cpu", "--http", 0,
                    **options)
    return rx, int(re.search(rb"http://127\.0\.0\.1:(\d+)/", rx.stderr.readline())[1])


@pytest.fixture
def port(qcrx, tmp_path):
    """Of a receiver that has decoded three frames, and waits for more, from a pipe with markup for a name."""
    os.mkfifo(tmp_path / MARKUP)
    with open(tmp_path / MARKUP, "r+b", buffering=0) as pipe:
        _, port = start(qcrx, MARKUP, cwd=tmp_path)
        pipe.write(QPSK.samples)
        wait_for(lambda: status_of(port)["frames"] == 3)
        yield port


@pytest.mark.smoke
def test_the_metrics_agree_with_the_status(port):
    status, text = status_of(port), fetch(port, "/metrics").text
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    assert float(samples["qcrx_frames_total"]) == 3
    assert float(samples["qcrx_packets_total"]) == status["packets"] > 0
    assert float(samples["qcrx_esn0_db"]) == pytest.approx(status["esn0_db"])
    assert float(samples["qcrx_link_margin_db"]) == pytest.approx(2, abs=0.3)
    for name in samples:
        name, *labels = name.split("{")
        assert f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n" in text
        assert 'mode="QPSK 1/2 normal pilots"' in labels[0] if labels else \
            name.removeprefix("qcrx_").removesuffix("_total") in status


def test_the_plots_show_the_carrier(port):
    plots = json.loads(fetch(port, "/plots.json").text)
    levels, symbols = plots["spectrum_db"], plots["symbols"]

    def level_at(hz):
        middle = round((hz / 2e6 + 0.5) * len(levels))
        return sum(levels[middle - 8:middle + 8]) / 16

    assert level_at(0) - level_at(-850e3) == pytest.approx(4.8, abs=0.7)  # Signal and noise over noise, at 3 dB.
    assert level_at(520e3) > level_at(-520e3) + 2  # It lies 50 kHz high.
    assert 2 * sum(value**2 for value in symbols) / len(symbols) == pytest.approx(1.25, abs=0.5)


def test_it_is_read_only_and_serves_no_files(port):
    assert fetch(port, "/status.json", "POST").status == 405
    assert fetch(port, "/index.html").status == 404
    assert fetch(port, "/", "HEAD").status == 200
    page = fetch(port, "/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert not re.search(r"https?://|innerHTML", page.text)


def test_idle_clients_hold_up_neither_reception_nor_the_exit(qcrx):
    rx, port = start(qcrx, "-", stdin=subprocess.PIPE)
    assert status_of(port)["esn0_db"] is None and "qcrx_esn0_db NaN" in fetch(port, "/metrics").text
    with socket.create_connection(("127.0.0.1", port)) as half_asked:
        half_asked.sendall(b"GET /plots.json HT")
        rx.stdin.write(QPSK.samples)
        rx.stdin.flush()
        wait_for(lambda: status_of(port)["frames"] == 3)
        rx.stdin.close()
        assert rx.wait() == 0


def test_the_idlest_connection_makes_way_for_a_new_one(port):
    """One that merely timed out would have taken the steady client with it."""
    steady = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    with contextlib.closing(steady), contextlib.ExitStack() as stack:
        idlers = []
        for _ in range(10):
            for start_of_request in 20 * [b"", b"GET /status.json HT"]:
                idlers.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=120)))
                idlers[-1].sendall(start_of_request)
            assert status_of(port)["frames"] == 3
            steady.request("GET", "/status.json")
            assert json.load(steady.getresponse())["frames"] == 3
        assert idlers[0].recv(1) == b""


def test_a_port_in_use_is_an_error(qcrx, port):
    error = qcrx.error("rx", "--input", QPSK.meta, "--output", "-", "--http", f"127.0.0.1:{port}")
    assert f"127.0.0.1:{port}" in error and "in use" in error


def rendered_page(port, tmp_path):
    browser = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={tmp_path / 'profile'}",
         "--enable-logging=stderr", "--virtual-time-budget=1000", "--dump-dom", f"http://127.0.0.1:{port}/"],
        capture_output=True, text=True, check=True, timeout=300)
    assert "CONSOLE" not in browser.stderr
    return browser.stdout.split("<script>")[0]


def test_it_shows_why_nothing_comes_out(qcrx, tmp_path):
    rx = qcrx.start("rx", "--input", "-", *QPSK.flags, "--output", os.devnull, "--backend", "cpu", "--http", 0,
                    "--gold", 1, stdin=subprocess.PIPE)
    port = int(re.search(rb":(\d+)/", rx.stderr.readline())[1])
    rx.stdin.write(QPSK.samples)
    rx.stdin.flush()
    wait_for(lambda: status_of(port)["frames"] == 3)
    assert "scrambling code is not 1" in status_of(port)["reason"]
    assert 'fault="undecodable"' in fetch(port, "/metrics").text
    if shutil.which("chromium"):
        page = rendered_page(port, tmp_path)
        assert re.search(r'id="reason"[^>]*"status">[^<]*code is not 1; try --gold auto<', page)


def test_it_shows_the_channel(qcrx, tmp_path):
    samples = qcrx.run("tx", "--output", "-", "--format", "ci8", "--pilots", "--frames", 4, "--esn0", 10,
                       "--channel", "echo:-12:2+cw:15:0.13+cw:20:-0.2").stdout
    rx, port = start(qcrx, "-", stdin=subprocess.PIPE)
    assert "qcrx_tones NaN" in fetch(port, "/metrics").text
    rx.stdin.write(samples)
    rx.stdin.flush()
    wait_for(lambda: status_of(port)["frames"] == 3)
    status, text = status_of(port), fetch(port, "/metrics").text
    metrics = {name: float(value) for name, value in re.findall(r"^(qcrx_\S+) (\S+)$", text, re.MULTILINE)}
    assert metrics["qcrx_tones"] == 2 and metrics["qcrx_isi_db"] == status["isi_db"]
    for rank, tone in enumerate(status["tones"], 1):
        assert {key: metrics[f'qcrx_tone_{key}{{rank="{rank}"}}'] for key in tone} == tone
    if shutil.which("chromium"):
        assert re.search(r"<dt>ISI</dt><dd>-1\d\.\d dB</dd><dt>Tones</dt><dd>2</dd>", rendered_page(port, tmp_path))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_shows_the_figures_and_keeps_text_as_text(port, tmp_path):
    page = rendered_page(port, tmp_path)
    assert ">QPSK 1/2 normal pilots<" in page and ">0 of 3<" in page
    assert re.search(r"<dt>Offset</dt><dd>(50|49\.9)[.\d]* kHz</dd>", page)
    assert html.escape(MARKUP) in page and "<img" not in page
