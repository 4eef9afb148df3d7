"""The ctypes structs and constants, against the headers as a C compiler reads them."""

import ctypes
import os
import subprocess

import qcrx
from qcrx import _decoder, _library, _structs
from qcrx._receiver import _structs as receiver_structs
from qcrx.nr import _structs as nr_structs

HEADERS = ["qcrx/nr.h", "qcrx/receiver.h", "../python/native/code.h", "ldpc/backend.h"]
C_TYPES = {
    ctypes.c_bool: "_Bool", ctypes.c_char: "char", ctypes.c_uint8: "uint8_t", ctypes.c_uint16: "uint16_t",
    ctypes.c_uint32: "uint32_t", ctypes.c_uint64: "uint64_t", ctypes.c_float: "float", ctypes.c_double: "double",
}


def struct_claims(struct):
    name = struct.__doc__
    yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
    for field, kind in struct._fields_:
        member, place = f"(({name} *)0)->{field}", getattr(struct, field)
        yield f"offsetof({name}, {field}) == {place.offset} && sizeof({member}) == {place.size}"
        if issubclass(kind, ctypes.Array):
            member, kind = f"{member}[0]", kind._type_
        if kind in C_TYPES:
            yield f"_Generic({member}, {C_TYPES[kind]}: 1, default: 0)"


def claims():
    for module in (_structs, nr_structs, receiver_structs):
        for name, value in vars(module).items():
            if isinstance(value, type) and hasattr(value, "_fields_"):
                yield from struct_claims(value)
            elif isinstance(value, int):
                yield f"QCRX_{'NR_' * (module is nr_structs)}{name} == {value}"
    yield from (f"QCRX_{name} == {value}" for name, value in vars(_library).items() if isinstance(value, int))
    yield from (f"QCRX_BACKEND_{name.upper()} == {i}" for i, name in enumerate(_decoder.BACKENDS))
    yield from (f"QCRX_NR_LLR_{name.removesuffix('32').upper()} == {i}" for i, name in enumerate(nr_structs.LLR_TYPES))
    yield f"LDPC_MAX_ITERATIONS == {_decoder.MAX_ITERATIONS}"
    yield f"QCRX_NR_C_INIT(65535, 1, 1001) == {qcrx.nr.c_init(rnti=65535, codeword=1, n_id=1001)}"


def test_they_match_the_headers(root):
    lines = [f'#include "{header}"' for header in HEADERS] + [f'_Static_assert({c}, "{c}");' for c in claims()]
    assert len(lines) > 300
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", "-xc", '-DQCRX_VERSION_TEXT=""', "-Iinclude", "-Isrc", "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True, cwd=root, check=False)
    assert result.returncode == 0, result.stderr
