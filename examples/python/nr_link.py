"""A 5G link in PyTorch: transport blocks over 16QAM and noise, with one HARQ retransmission.

It runs on a GPU if there is one, and then the bits and LLRs never leave it.
"""

import qcrx
import torch

N_BLOCKS = 40
device = "cuda" if torch.cuda.is_available() and qcrx.device_count() else "cpu"
torch.manual_seed(1)

# Each axis of 16QAM (TS 38.211, 5.1.3) carries a sign bit and a magnitude bit. These are the levels of 00 to 11.
levels = torch.tensor([1.0, 3.0, -1.0, -3.0], device=device) / 10**0.5


def channel(sent: torch.Tensor, esn0_db: float) -> torch.Tensor:
    """Maps bits to 16QAM, adds noise, and returns each bit's log(P0 / P1)."""
    sign, magnitude = sent.unflatten(-1, (-1, 2, 2)).long().unbind(-2)  # Each is (block, symbol, axis).
    n0 = 10 ** (-esn0_db / 10)
    received = levels[2 * sign + magnitude] + (n0 / 2) ** 0.5 * torch.randn(sign.shape, device=device)
    metric = (-((received[..., None] - levels) ** 2) / n0).unflatten(-1, (2, 2))
    by_bit = torch.stack([metric.logsumexp(-1), metric.logsumexp(-2)], dim=-3)
    return (by_bit[..., 0] - by_bit[..., 1]).reshape(sent.shape)


first = qcrx.nr.allocate(mcs=14, prbs=24, c_init=qcrx.nr.c_init(rnti=0x4601, n_id=500))
second = first.replace(rv=2)
decoder = qcrx.nr.Decoder(backend="cuda" if device == "cuda" else "cpu", iterations=12)
print(f"{N_BLOCKS} blocks of {first.tb_size} bits, on {decoder.device_name}")
print("Es/N0, dB  lost at first  lost after HARQ  wrong, yet passed")

for esn0_db in (1.5, 2.0, 3.0, 6.6, 7.5):
    bits = torch.randint(0, 2, (N_BLOCKS, first.tb_size), dtype=torch.int8, device=device)
    ids = torch.arange(N_BLOCKS)
    result = decoder.decode(first, channel(first.encode(bits), esn0_db), qcrx.nr.Harq(ids, new_data=True))

    lost = ~result.ok
    llr = channel(second.encode(bits[lost]), esn0_db)
    again = decoder.decode(second, llr, qcrx.nr.Harq(ids[lost.cpu()], new_data=False))
    result.bits[lost], result.ok[lost] = again.bits, again.ok

    wrong = (result.bits != bits).any(-1) & result.ok
    print(f"{esn0_db:9}  {lost.sum():13}  {(~result.ok).sum():15}  {wrong.sum():17}")
