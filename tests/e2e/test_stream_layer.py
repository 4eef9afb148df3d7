"""Real BBFRAMEs and a real video, through qcrx tx and qcrx rx, judged by tshark and ffprobe."""

import json
import shutil
import subprocess

import pytest

BARE = ("--sample-rate", "1M", "--symbol-rate", "1M", "--format", "ci8")
PACKET_BYTES = 188


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, *map(str, arguments)], capture_output=True, check=True, text=True).stdout


@pytest.fixture
def receive(qcrx, tmp_path):
    """receive(*options) reads tmp_path/"symbols" into tmp_path/"output"; returns the summary and stderr."""
    def run(*options):
        result = qcrx.run("rx", "--input", tmp_path / "symbols", "--output", tmp_path / "output", *BARE,
                          "--summary", tmp_path / "summary", *options)
        return json.loads((tmp_path / "summary").read_text()), result.stderr

    return run


def replay(qcrx, folder, bbframes, modcod):
    qcrx.run("tx", "--payload", "bbframe", "--input", "-", "--output", folder / "symbols", *BARE,
             "--modcod", modcod, input=b"".join(bbframes))


def packets_of(stream):
    return [stream[start:start + PACKET_BYTES] for start in range(0, len(stream), PACKET_BYTES)]


def broadcast_bbframes(reference):
    """The card that captured them wrapped them in transport packets of its own."""
    frames = []
    for packet in packets_of((reference / "recordings/bbframes/rai-5w-12606v-bbframe.ts").read_bytes()):
        if int.from_bytes(packet[1:3], "big") & 0x1FFF == 0x10E:
            if packet[8] == 0xB8:
                frames.append(b"")
            if frames:
                frames[-1] += packet[9:8 + packet[7]]
    return frames[:-1]


def whole_packets(bbframes, isi):
    own = [frame for frame in bbframes if frame[1] == isi]
    unit, first = (int.from_bytes(own[0][at:at + 2], "big") // 8 for at in (2, 7))
    fields = b"".join(frame[10:] for frame in own)
    return b"".join(b"\x47" + fields[start + 1:start + PACKET_BYTES]
                    for start in range(first, len(fields) - PACKET_BYTES + 1, unit))


def test_a_multistream_broadcast_with_issy(qcrx, reference, receive, tmp_path):
    bbframes, output = broadcast_bbframes(reference), tmp_path / "output"
    assert len(bbframes) == 290
    replay(qcrx, tmp_path, bbframes, "16apsk-2/3")

    receive("--payload", "bbframe")
    assert output.read_bytes() == b"".join(bbframes)

    summary, _ = receive("--isi", 5)
    assert output.read_bytes() == whole_packets(bbframes, 5)
    assert (summary["streams"], summary["frames_skipped"], summary["packets_flagged"]) == ([4, 5], 100, 0)

    _, messages = receive()
    assert "taking ISI 4" in messages
    assert output.read_bytes() == whole_packets(bbframes, 4)
    assert "video" in tool("ffprobe", "-show_entries", "stream=codec_type", output)


def test_gse_from_a_satellite_becomes_a_pcap(qcrx, reference, receive, tmp_path):
    capture, output = reference / "recordings/bbframes/dvb-s2_bb_example.pcap", tmp_path / "output"
    datagrams = tool("tshark", "-r", capture, "-Y", "udp", "-T", "fields", "-e", "udp.payload").split()
    replay(qcrx, tmp_path, [bytes.fromhex(text)[4:].ljust(1464, b"\0") for text in datagrams], "32apsk-3/4:short")

    summary, _ = receive("--payload", "gse")
    assert (summary["frames"], summary["packets"], summary["packets_dropped"]) == (4309, 1490 + 1420, 9)
    good = "ip.checksum.status == 1 && ip.len == frame.len && !(icmp.checksum.status == 0)"
    assert len(tool("tshark", "-r", output, "-o", "ip.check_checksum:TRUE", "-Y", good).splitlines()) == 2910


def test_a_video_survives_the_whole_chain(qcrx, tmp_path):
    video, signal, output = tmp_path / "video.ts", tmp_path / "s.sigmf-meta", tmp_path / "output.ts"
    tool("ffmpeg", "-f", "lavfi", "-i", "testsrc=duration=1:size=160x120:rate=25", "-c:v", "mpeg2video", video)
    qcrx.run("tx", "--input", video, "--output", signal, "--modcod", "8psk-3/4,dummy,qpsk-1/2:short", "--pilots",
             "--esn0", 10, "--cfo", 0.05, "--sco", 20)
    qcrx.run("rx", "--input", signal, "--output", output)
    assert output.read_bytes() == video.read_bytes()
    probe = tool("ffprobe", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "json", output)
    assert json.loads(probe)["streams"][0]["nb_read_frames"] == "25"


def test_a_carrier_without_gse_gives_an_empty_pcap_and_advice(qcrx, receive, tmp_path):
    qcrx.run("tx", "--output", tmp_path / "symbols", *BARE, "--frame", "short", "--frames", 4)
    summary, messages = receive("--payload", "gse")
    assert summary["frames_skipped"] == 4
    assert "try --payload ts" in messages
    assert tool("tshark", "-r", tmp_path / "output") == ""


def test_below_the_threshold_no_damaged_packet_passes_for_good(qcrx, ts_score, receive, tmp_path):
    qcrx.run("tx", "--output", tmp_path / "symbols", "--sent", tmp_path / "sent", *BARE, "--isi", 9,
             "--modcod", "qpsk-8/9:short,qpsk-9/10", "--pilots", "--frames", 60, "--esn0", 6.05)
    summary, _ = receive()
    score = ts_score(tmp_path / "sent", tmp_path / "output")
    assert 10 < summary["frames_failed"] < 55
    assert summary["streams"] == [9]
    assert score["correct"] == score["received"] == summary["packets"]


def test_high_efficiency_gse_comes_as_frames_and_as_packets(qcrx, receive, tmp_path):
    packets, field_bytes = [bytes([0x45 + serial]) * 500 for serial in range(10)], 869
    stream, output = b"".join(b"\xE1\xF6\x08\x00" + packet for packet in packets), tmp_path / "output"
    headers = ["1b28 00 0000 2c", "1b28 00 0458 e6", "1b28 00 08b0 6d", "1b28 00 0d08 7a", "1b28 00 01a0 6c",
               "15b8 00 05f8 d6"]
    bbframes = [bytes.fromhex("b200 0000" + header) + stream[i * field_bytes:][:field_bytes].ljust(field_bytes, b"\0")
                for i, header in enumerate(headers)]
    replay(qcrx, tmp_path, bbframes, "qpsk-1/2:short")

    receive("--payload", "bbframe")
    assert output.read_bytes() == b"".join(bbframes)
    summary, _ = receive("--payload", "gse")
    pcap = output.read_bytes()
    assert [pcap[at + 16:at + 516] for at in range(24, len(pcap), 516)] == packets
    assert summary["packets_dropped"] == 0
    _, messages = receive()
    assert "high-efficiency GSE" in messages and "try --payload gse" in messages
