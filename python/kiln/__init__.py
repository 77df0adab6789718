"""Kiln: write a kernel once, and run it at tuned speed on the device chosen at run time."""

from ._command import prefix as prefix
from ._core import *  # noqa: F403
from ._core import version
from ._solution import Solution as Solution
from ._solve import solve as solve

__version__ = version()
