"""The stand-ins, on frames from Sionna's own encoders and beside its own decoders. Skipped without Sionna."""

import copy

import pytest
import qcrx

torch = pytest.importorskip("torch")
ldpc = pytest.importorskip("sionna.phy.fec.ldpc")
sionna_nr = pytest.importorskip("sionna.phy.nr")
ours = pytest.importorskip("qcrx.sionna")


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request):
    if request.param != "cpu" and not (qcrx.device_count() and torch.cuda.is_available()):
        pytest.skip("there is no GPU")
    torch.manual_seed(1)
    return request.param


def random_bits(device, *shape):
    return torch.randint(0, 2, shape, device=device).float()


def logits_of(sent, sigma):
    """Sionna's log(P1 / P0), in our steps of 1/8, so that both decoders get the same values."""
    return ((2 * sent - 1 + sigma * torch.randn_like(sent)) * 16 / sigma**2).round().clamp(-127, 127) / 8


def assert_same(tensor, expected):
    torch.testing.assert_close(tensor, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "k, n, qm, bg",
    [(12, 40, None, None), (100, 200, 4, "bg1"), (561, 2804, 2, None), (1001, 1101, 3, None), (3840, 6000, 6, None)],
)
@pytest.mark.parametrize("prune_pcm", [True, False])
def test_decodes_sionnas_codewords(device, k, n, qm, bg, prune_pcm):
    encoder = ldpc.LDPC5GEncoder(k, n, qm, bg, device=device)
    bits = random_bits(device, 2, 3, k)
    sent = encoder(bits)
    logits = logits_of(sent, 0.35)
    assert_same(ours.LDPC5GDecoder(encoder, prune_pcm=prune_pcm, device=device)(logits), bits)
    assert_same(ours.LDPC5GDecoder(encoder, prune_pcm=prune_pcm, return_infobits=False, device=device)(logits), sent)


def soft_outputs(device, **settings):
    """Ours and Sionna's, after three iterations on frames that never change."""
    torch.manual_seed(2)
    encoder = ldpc.LDPC5GEncoder(300, 600, 4, device=device)
    logits = logits_of(encoder(random_bits("cpu", 8, 300)).cpu(), 0.8)
    decoders = [module.LDPC5GDecoder(encoder, hard_out=False, device=device, **settings) for module in (ours, ldpc)]
    return [decoder(logits, num_iter=3) for decoder in decoders]


@pytest.mark.parametrize("cn_update", ["boxplus-phi", "boxplus", "minsum", "offset-minsum"])
@pytest.mark.parametrize("return_infobits", [True, False])
def test_soft_output_follows_sionnas_for_each_rule(device, cn_update, return_infobits):
    soft, expected = soft_outputs(device, cn_update=cn_update, return_infobits=return_infobits)
    assert (soft.shape, soft.dtype, soft.device) == (expected.shape, expected.dtype, expected.device)
    assert (soft - expected).abs().mean() < 0.04 * expected.abs().mean()


def test_the_layered_schedule_converges_at_least_as_fast_as_sionnas(device):
    """A GPU takes the layers in its own order, so the values differ."""
    layered, expected = (soft.abs().mean() for soft in soft_outputs(device, cn_schedule="layered"))
    flooding = soft_outputs(device)[0].abs().mean()
    assert layered > 0.96 * expected > 1.2 * flooding


def test_loses_the_frames_that_sionna_loses(device):
    encoder = ldpc.LDPC5GEncoder(100, 200, device=device)
    bits = random_bits(device, 200, 100)
    logits = logits_of(encoder(bits), 0.87)
    lost, expected = ((module.LDPC5GDecoder(encoder, device=device)(logits) != bits).any(-1) for module in (ours, ldpc))
    assert expected.sum() > 40
    assert (lost != expected).sum() <= 6


@pytest.mark.parametrize("k, n, rv", [(500, 600, [0, 2]), (500, 600, [3, 1, 0]), (3900, 4500, [0, 0, 3])])
def test_harq_combines_what_no_one_transmission_carries(device, k, n, rv):
    encoder = ldpc.LDPC5GEncoder(k, n, 2, device=device)
    bits = random_bits(device, 4, k)
    logits = logits_of(encoder(bits, rv=rv), 0.68)
    decoder = ours.LDPC5GDecoder(encoder, harq_mode=True, device=device)
    assert_same(decoder(logits, rv=rv), bits)
    assert (decoder(logits[:, 0], rv=rv[:1]) != bits).any(-1).all()
    with pytest.raises(ValueError, match=r"must be len\(rv\) = 4"):
        decoder(logits, rv=[0, 1, 2, 3])


@pytest.mark.parametrize("harq_mode", [False, True])
@pytest.mark.parametrize("precision", ["single", "double"])
def test_shapes_and_dtypes_are_sionnas(device, harq_mode, precision):
    encoder = ldpc.LDPC5GEncoder(40, 100, device=device)
    settings = {"harq_mode": harq_mode, "precision": precision, "device": device, "num_iter": 2}
    decoder, theirs = ours.LDPC5GDecoder(encoder, **settings), ldpc.LDPC5GDecoder(encoder, **settings)
    for frames in [(), (1,), (3, 1), (2, 1, 3)]:
        logits = 20 * encoder(random_bits(device, *frames, 40)) - 10
        for given in (logits, logits.half(), logits.cpu().numpy(), logits.clone().requires_grad_()):
            assert_same(decoder(given), theirs(given))
        assert_same(decoder(logits.long()), theirs(logits))


def test_num_iter_can_be_set_and_a_copy_keeps_it(device):
    encoder = ldpc.LDPC5GEncoder(200, 400, device=device)
    bits, decoder = random_bits(device, 4, 200), ours.LDPC5GDecoder(encoder, device=device)
    logits = logits_of(encoder(bits), 0.6)
    decoder.num_iter = 1
    assert (copy.deepcopy(decoder)(logits) != bits).any()
    assert_same(decoder(logits, num_iter=20), bits)


def test_serves_inside_a_compiled_model(device):
    encoder = ldpc.LDPC5GEncoder(40, 100, device=device)
    bits, decoder = random_bits(device, 4, 40), ours.LDPC5GDecoder(encoder, device=device)
    assert_same(torch.compile(lambda sent: decoder(8 * sent - 4), backend="eager")(encoder(bits)), bits)


@pytest.mark.parametrize(
    "name, value",
    [("cn_update", "identity"), ("cn_update", min), ("vn_update", "identity"), ("cn_schedule", torch.zeros(1, 4)),
     ("num_iter", 0), ("llr_max", 5.0), ("v2c_callbacks", [print]), ("c2v_callbacks", print), ("return_state", True)],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        ours.LDPC5GDecoder(ldpc.LDPC5GEncoder(40, 100, device="cpu"), device="cpu", **{name: value})


def test_bad_calls_are_refused_by_name():
    decoder = ours.LDPC5GDecoder(ldpc.LDPC5GEncoder(40, 100, 4, device="cpu"), hard_out=False, device="cpu")
    logits = torch.ones(2, 100)
    for name, value in {"rv": [2], "msg_v2c": logits, "num_iter": -1}.items():
        with pytest.raises(ValueError, match=name):
            decoder(logits, **{name: value})
    with pytest.raises(ValueError, match="requires_grad"):
        decoder(logits.clone().requires_grad_())
    with pytest.raises(ValueError, match=r"llr_ch has shape \(2, 99\)"):
        decoder(logits[:, 1:])
    logits[1, 5] = torch.nan
    with pytest.raises(ValueError, match=r"llr_ch\[1, 5\] is NaN"):
        decoder(logits)
    with pytest.raises(TypeError, match="encoder must be Sionna's TBEncoder"):
        ours.TBDecoder(decoder.encoder, device="cpu")


@pytest.mark.parametrize(
    "sizes, settings, blocks",
    [
        ((100, 400, 0.25, 2), {"use_scrambler": False}, ()),  # Sionna cuts it to 96 bits,
        ((1000, 2400, 0.5, 4), {"n_rnti": [1, 500, 65535], "n_id": [7, 8, 1023]}, (2, 3)),  # and pads this one.
        ((3824, 7680, 0.5, 6), {"channel_type": "PDSCH", "codeword_index": 1}, (2,)),  # It takes graph 1, not 2.
        ((4000, 18004, 0.22, 2), {"num_layers": 2}, (2, 1)),  # Two code blocks, of unlike lengths.
    ],
)
def test_decodes_sionnas_transport_blocks(device, sizes, settings, blocks):
    encoder = sionna_nr.TBEncoder(*sizes, device=device, **settings)
    bits = random_bits(device, *blocks, encoder.k)
    bits[..., encoder.tb_size :] = 0
    logits = logits_of(encoder(bits), 0.6)
    decoder, theirs = (module.TBDecoder(encoder, device=device) for module in (ours, sionna_nr))
    assert (decoder.tb_size, decoder.k, decoder.n) == (theirs.tb_size, theirs.k, theirs.n)
    decoded, crc_ok = decoder(logits)
    assert_same(decoded, bits)
    assert_same((decoded, crc_ok), theirs(logits))
    layered = ours.TBDecoder(encoder, cn_update="offset-minsum", cn_schedule="layered", device=device)
    assert_same(copy.deepcopy(layered)(logits)[0], bits)
    assert not ours.TBDecoder(encoder, num_bp_iter=1, device=device)(logits)[1].any()
    assert not decoder(torch.zeros_like(logits))[1].any()


def test_serves_sionnas_pusch_receiver(device):
    transmitter = sionna_nr.PUSCHTransmitter(sionna_nr.PUSCHConfig(), device=device)
    decoder = ours.TBDecoder(transmitter._tb_encoder, device=device)
    receiver = sionna_nr.PUSCHReceiver(transmitter, tb_decoder=decoder, device=device)
    signal, bits = transmitter(2)
    assert_same(receiver(signal, 0.01), bits)


def test_a_segmentation_that_is_not_the_standards_is_refused():
    with pytest.raises(ValueError, match="target_coderate: it gives 2 code blocks"):
        ours.TBDecoder(sionna_nr.TBEncoder(4000, 5000, 0.2, 2, device="cpu"), device="cpu")
