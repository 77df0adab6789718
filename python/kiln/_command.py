"""The `kiln` command that the package carries."""

import os
import sys
from pathlib import Path


def prefix() -> Path:
    """The installed C++ tree, for `CMAKE_PREFIX_PATH`."""
    return Path(__file__).absolute().parent


def main() -> None:
    os.execv(prefix() / "bin" / "kiln", ["kiln", *sys.argv[1:]])
