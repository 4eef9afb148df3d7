"""Arrays on a GPU. This is imported at the first such array, as a build without CUDA lacks its C functions."""

from .._library import DeviceError, lib

if not hasattr(lib, "qcrx_python_unpack"):
    raise DeviceError("the array is on a GPU, but qcrx was built without CUDA; install it again where nvcc is found")
