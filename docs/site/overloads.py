"""Lists a stub's overloaded functions, which have no implementation for griffe to list."""

import copy
from typing import Any

import griffe


class Overloads(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **others: Any) -> None:
        for name, overloads in mod.overloads.items():
            if overloads and name not in mod.members:
                function = copy.copy(overloads[0])
                function.overloads = overloads
                mod.set_member(name, function)
