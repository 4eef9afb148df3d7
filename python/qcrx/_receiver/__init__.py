"""The receiver. Its library is loaded when the first one is made, as the decoder does not need it."""

from ._receiver import Packet, Receiver

__all__ = ["Packet", "Receiver"]
