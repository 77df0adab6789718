"""Kiln's elements, as UFL sees them."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ufl
from ufl.pullback import AbstractPullback, MixedPullback
from ufl.sobolevspace import SobolevSpace

from .._core import InputError, _fe

ElementSpec = tuple[str, int] | tuple[str, int, Sequence[int]]

NAMES = {
    _fe.Family.lagrange: ("Lagrange", "CG", "P", "Q"),
    _fe.Family.discontinuous_lagrange: ("DG", "DP", "DQ", "Discontinuous Lagrange"),
    _fe.Family.nedelec: ("N1curl", "N1E", "RTCE", "NCE", "Nedelec 1st kind H(curl)"),
    _fe.Family.raviart_thomas: ("RT", "N1div", "N1F", "RTCF", "NCF", "Raviart-Thomas"),
}
FAMILIES = {name.lower(): family for family, names in NAMES.items() for name in names}
CONTINUITY = {
    _fe.Family.lagrange: ufl.H1,
    _fe.Family.discontinuous_lagrange: ufl.L2,
    _fe.Family.nedelec: ufl.HCurl,
    _fe.Family.raviart_thomas: ufl.HDiv,
}
PIOLA_MAPS = {
    _fe.Family.nedelec: ufl.covariant_piola,
    _fe.Family.raviart_thomas: ufl.contravariant_piola,
}


class ByValue(ufl.AbstractFiniteElement):
    """Elements with the same description and cell are equal."""

    def __str__(self) -> str:
        return repr(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByValue) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


@dataclass(frozen=True, repr=False, eq=False)
class Element(ByValue):
    """One field. On a mesh of several shapes, `main_cell` stands for them all."""

    family: _fe.Family
    main_cell: ufl.Cell
    degree: int
    shape: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return repr((NAMES[self.family][0], self.degree, *([self.shape] if self.shape else [])))

    @property
    def cell(self) -> ufl.Cell:
        return self.main_cell

    @property
    def sobolev_space(self) -> SobolevSpace:
        return CONTINUITY[self.family]

    @property
    def pullback(self) -> AbstractPullback:
        return PIOLA_MAPS.get(self.family, ufl.identity_pullback)

    @property
    def embedded_superdegree(self) -> int:
        return self.degree

    @property
    def embedded_subdegree(self) -> int:
        return self.degree - (self.family in PIOLA_MAPS)

    @property
    def reference_value_shape(self) -> tuple[int, ...]:
        return (self.cell.topological_dimension,) if self.family in PIOLA_MAPS else self.shape

    @property
    def sub_elements(self) -> list["Element"]:
        component = Element(self.family, self.cell, self.degree)
        return [component] * math.prod(self.shape) if self.shape else []


@dataclass(frozen=True, repr=False, eq=False)
class MixedElement(ByValue):
    """Several fields, whose value is one vector of all their entries."""

    fields: tuple[Element, ...]

    def __repr__(self) -> str:
        return repr(list(self.fields))

    @property
    def cell(self) -> ufl.Cell:
        return self.fields[0].cell

    @property
    def sobolev_space(self) -> SobolevSpace:
        spaces = {field.sobolev_space for field in self.fields}
        return spaces.pop() if len(spaces) == 1 else ufl.L2

    @property
    def pullback(self) -> AbstractPullback:
        return MixedPullback(self)

    @property
    def embedded_superdegree(self) -> int:
        return max(field.embedded_superdegree for field in self.fields)

    @property
    def embedded_subdegree(self) -> int:
        return min(field.embedded_subdegree for field in self.fields)

    @property
    def reference_value_shape(self) -> tuple[int, ...]:
        return (sum(field.reference_value_size for field in self.fields),)

    @property
    def sub_elements(self) -> list[Element]:
        return list(self.fields)


def field_from(spec: Any, cell: ufl.Cell) -> Element:
    if isinstance(spec, Element):
        return Element(spec.family, cell, spec.degree, spec.shape)
    if not (isinstance(spec, tuple | list) and len(spec) >= 2 and isinstance(spec[0], str)):
        raise InputError(
            "an element is (family, degree) or (family, degree, shape), such as ('Lagrange', 2), "
            f"and a mixed space takes a flat list of those; not {spec!r}"
        )
    name, degree, *rest = spec
    if name.lower() not in FAMILIES:
        known = ", ".join(names[0] for names in NAMES.values())
        raise InputError(f"Kiln lacks the element family '{name}'; it has {known}")
    if any(rest[1:]):
        raise InputError(f"Kiln lacks symmetric tensor elements; use {tuple(spec[:3])!r}")
    try:
        shape = tuple(map(operator.index, rest[0])) if rest and rest[0] is not None else ()
        element = Element(FAMILIES[name.lower()], cell, operator.index(degree), shape)
    except TypeError:
        raise InputError(
            f"in the element {spec!r}, the degree is an integer and the shape a tuple such as (3,)"
        ) from None
    if shape and element.family in PIOLA_MAPS:
        raise InputError(f"{name} is a vector already, and takes no shape")
    return element


def element_from(spec: Any, cell: ufl.Cell) -> Element | MixedElement:
    """From a tuple, a list of tuples, or what `ufl_element()` gives."""
    if isinstance(spec, ufl.AbstractFiniteElement) and not isinstance(spec, Element):
        spec = spec.sub_elements or spec
    if isinstance(spec, tuple | list) and spec and not isinstance(spec[0], str):
        fields = tuple(field_from(each, cell) for each in spec)
        return MixedElement(fields) if len(fields) > 1 else fields[0]
    return field_from(spec, cell)


def fields_of(element: Element | MixedElement) -> tuple[Element, ...]:
    return element.fields if isinstance(element, MixedElement) else (element,)
