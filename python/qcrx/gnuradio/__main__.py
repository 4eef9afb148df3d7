"""Adds qcrx's blocks to GNU Radio Companion, for this user."""

import argparse
import shutil
import sys
from pathlib import Path

from gnuradio.grc.core.Config import Config

DEFINITIONS = Path(__file__).parent / "grc"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m qcrx.gnuradio", description=__doc__)
    parser.add_argument("--path", action="store_true", help="copy nothing, and print a folder for GRC_BLOCKS_PATH")
    if parser.parse_args().path:
        print(DEFINITIONS)
        return
    folder = Path(Config.hier_block_lib_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for definition in sorted(DEFINITIONS.glob("*.block.yml")):
            print(shutil.copyfile(definition, folder / definition.name))
    except OSError as error:
        sys.exit(f"qcrx: cannot add the blocks to Companion: {error}")


if __name__ == "__main__":
    main()
