"""The qcrx command. It lies outside the package so that it starts without importing numpy.

Python gives way to the program by exec, so signals, pipes and exit statuses are the program's own.
"""

import os
import re
import subprocess
import sys
from typing import NoReturn

LIBRARY_FOLDER = os.path.join(os.path.dirname(__file__), "qcrx", "lib")

# For each library, its project's name, and its package on Debian and Ubuntu.
RECEIVER_LIBRARIES = {
    "libliquid": ("liquid-dsp", "libliquid-dev"),
    "libfftw3f": ("FFTW", "libfftw3-dev"),
    "libfftw3f_threads": ("FFTW", "libfftw3-dev"),
}
PROGRAM_LIBRARIES = RECEIVER_LIBRARIES | {
    "libzmq": ("ZeroMQ", "libzmq3-dev"),
    "libjansson": ("Jansson", "libjansson-dev"),
    "libiniparser": ("iniparser", "libiniparser-dev"),
    "libmicrohttpd": ("libmicrohttpd", "libmicrohttpd-dev"),
    "libarchive": ("libarchive", "libarchive-dev"),
}


def _names_and_command(libraries: list[str]) -> tuple[str, str]:
    """What people call some libraries, and the command that installs them."""
    packages = dict(PROGRAM_LIBRARIES[library] for library in libraries)
    *first_names, last_name = packages
    names = f"{', '.join(first_names)} and {last_name}" if first_names else last_name
    return names, f"on Debian or Ubuntu, run 'sudo apt install {' '.join(packages.values())}'"


def why_not_built(needs: dict[str, tuple[str, str]]) -> str:
    """Why the build left out a part that needs those libraries, and what to do."""
    with open(os.path.join(LIBRARY_FOLDER, "missing.txt")) as file:
        missing = [library for library in file.read().split() if library in needs]
    if not missing:
        return "it was switched off when qcrx was built"
    names, command = _names_and_command(missing)
    return (f"qcrx was built without {names}; {command}, and then build qcrx again from its source with "
            "'pip install --force-reinstall --no-deps --no-cache-dir'")


def why_not_loaded(complaint: str, needs: list[str]) -> str:
    """The loader's complaint about a part that needs those libraries, and what to do."""
    names, command = _names_and_command(needs)
    return f"it needs {names} ({complaint}); {command}, and if the versions differ, build qcrx on this machine"


def _why_program_cannot_run(program: str) -> str | None:
    if not os.path.exists(program):
        return why_not_built(PROGRAM_LIBRARIES)
    # As for ldd, the loader lists the libraries and does not start the program.
    listing = subprocess.run([program], env=os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}, stdin=subprocess.DEVNULL,
                             capture_output=True, text=True, errors="replace", check=False)
    absent = list(dict.fromkeys(re.findall(r"(\S+) => not found", listing.stdout)))
    if not absent and listing.returncode == 0:
        return None
    complaint = f"not found: {', '.join(absent)}" if absent else listing.stderr.strip().removeprefix(f"{program}: ")
    named = [library for library in PROGRAM_LIBRARIES if f"{library}.so" in complaint]
    return why_not_loaded(complaint, named or list(PROGRAM_LIBRARIES))


def main() -> NoReturn:
    """Runs the whole program or, where that lacks a library, the one that has only the decoder's commands."""
    program = os.path.join(LIBRARY_FOLDER, "qcrx")
    try:
        if reason := _why_program_cannot_run(program):
            program = os.path.join(LIBRARY_FOLDER, "qcrx-decoder")
            os.environ["QCRX_WHAT_IS_MISSING"] = reason
        os.execv(program, ["qcrx", *sys.argv[1:]])
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"qcrx: cannot run {program}: {error.strerror}")
