"""Lowers UFL's expressions to Kiln's graph.

Each of UFL's nodes is visited once, and with no recursion. Tensor algebra and derivatives go to the
library as they are, so the only work here is to spell out free indices.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import ufl
from ufl import classes

from .._core import InputError, _fe
from ._mesh import mesh_of

Indices = Mapping[int, int]
"""A value, or a range, for each of some free indices."""

OPERATIONS = {
    "Sum": "+", "Product": "*", "Division": "/", "Power": "pow", "Abs": "abs",
    "Inner": "inner", "Outer": "outer", "Dot": "dot", "Cross": "cross", "Perp": "perp",
    "Transposed": "transpose", "Trace": "tr", "Determinant": "det", "Inverse": "inv",
    "Cofactor": "cofac", "Deviatoric": "dev", "Skew": "skew", "Sym": "sym",
    "Grad": "grad", "Div": "div", "Curl": "curl", "NablaGrad": "nabla_grad",
    "NablaDiv": "nabla_div", "VariableDerivative": "diff",
    "PositiveRestricted": "plus", "NegativeRestricted": "minus", "ListTensor": "stack",
    "EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">=", "AndCondition": "&&",
    "OrCondition": "||", "NotCondition": "!", "Conditional": "conditional",
    "MinValue": "min", "MaxValue": "max", "Sqrt": "sqrt", "Exp": "exp", "Ln": "log",
    "Cos": "cos", "Sin": "sin", "Tan": "tan", "Cosh": "cosh", "Sinh": "sinh", "Tanh": "tanh",
    "Acos": "acos", "Asin": "asin", "Atan": "atan", "Atan2": "atan2", "Erf": "erf",
    "BesselJ": "jn", "BesselY": "yn",
}  # fmt: skip
"""The library's name for each of UFL's operators that takes its operands as they are."""

GEOMETRY = {
    "SpatialCoordinate": "spatial_coordinate",
    "FacetNormal": "facet_normal",
    "CellNormal": "cell_normal",
    "CellVolume": "cell_volume",
    "CellDiameter": "cell_diameter",
    "Circumradius": "circumradius",
    "FacetArea": "facet_area",
    "MinCellEdgeLength": "shortest_edge",
    "MaxCellEdgeLength": "longest_edge",
}

NO_VALUE = (classes.MultiIndex, classes.Label, classes.ExprList, classes.ExprMapping)


class Symbol:
    """A terminal of UFL that has values in the library."""

    _expr: _fe.Expr


@dataclass(slots=True)
class Lowered:
    node: Any
    """Held, so that no other node gets its `id`."""
    ranges: dict[int, int]
    values: dict[tuple[int, ...], _fe.Expr]
    """One for each choice of the free indices, in the order of `ranges`."""


def choices(ranges: Iterable[int]) -> Iterable[tuple[int, ...]]:
    return itertools.product(*map(range, ranges))


def numbers(values: Any) -> _fe.Expr:
    array = np.asarray(values, dtype=float)
    return _fe.numbers(array.shape, array.ravel().tolist())


def lacking(node: Any) -> InputError:
    name = type(node).__name__
    if isinstance(node, classes.ComplexValue):
        return InputError(f"Kiln's scalars are real, so a form cannot hold {node}")
    if isinstance(node, classes.Coefficient | classes.Constant):
        return InputError(f"a ufl.{name} has no values; use a kiln.fe.Function or Constant")
    if isinstance(node, classes.CoordinateDerivative):
        return InputError("a derivative by the coordinates is taken of a form, not of an integrand")
    return InputError(f"Kiln lacks UFL's {name}")


def refuse_argument(argument: Any) -> _fe.Expr:
    raise InputError("a test or trial function has no values; it belongs in a form")


class Lowering:
    """Lowers expressions that may share nodes. `argument` gives each test and trial function."""

    def __init__(self, argument: Callable[[Any], _fe.Expr] = refuse_argument) -> None:
        self._argument = argument
        self._done: dict[int, Lowered] = {}
        self._variables: dict[Any, _fe.Expr] = {}

    def __call__(self, expression: Any) -> _fe.Expr:
        """`expression` is one of UFL's, a number, or nested lists of those."""
        if isinstance(expression, tuple | list) or getattr(expression, "ndim", 0) > 0:
            return _fe.apply("stack", [self(entry) for entry in expression])
        if not isinstance(expression, classes.Expr):
            if np.asarray(expression).dtype.kind not in "iuf":
                raise InputError(f"expected a real number or a UFL expression, not {expression!r}")
            return numbers(expression)
        pending = [expression]
        while pending:
            node = pending[-1]
            waiting = [each for each in node.ufl_operands if id(each) not in self._done]
            if waiting:
                pending += waiting
            elif id(pending.pop()) not in self._done:
                self._done[id(node)] = self._lower(node)
        if self._done[id(expression)].ranges:
            raise InputError("this expression has free indices; close them with as_tensor")
        return self._at(expression, {})

    def changes(self, derivative: Any) -> list[tuple[_fe.Expr, _fe.Expr]]:
        """Each variable of a Gateaux derivative, with its direction."""
        _, variables, directions, dependents = (
            each.ufl_operands for each in derivative.ufl_operands
        )
        pairs = list(zip(variables, directions, strict=True))
        if dependents and len(pairs) > 1:
            raise InputError("Kiln lacks coefficient_derivatives by several functions at once")
        for dependent, rate in zip(dependents[::2], dependents[1::2], strict=True):
            kept = ufl.indices(len(dependent.ufl_shape))
            summed = ufl.indices(len(directions[0].ufl_shape))
            pairs.append(
                (dependent, ufl.as_tensor(rate[kept + summed] * directions[0][summed], kept))
            )
        return [(self(variable), self(direction)) for variable, direction in pairs]

    def _at(self, node: Any, indices: Indices) -> _fe.Expr:
        lowered = self._done[id(node)]
        return lowered.values[tuple(indices[index] for index in lowered.ranges)]

    def _lower(self, node: Any) -> Lowered:
        if isinstance(node, NO_VALUE):
            return Lowered(node, {}, {})
        ranges = self._ranges(node)
        values = {
            choice: self._value(node, dict(zip(ranges, choice, strict=True)))
            for choice in choices(ranges.values())
        }
        return Lowered(node, ranges, values)

    def _ranges(self, node: Any) -> dict[int, int]:
        """The free indices. UFL's own properties for them recurse through sums."""
        if isinstance(
            node, classes.Zero | classes.Indexed | classes.IndexSum | classes.ComponentTensor
        ):
            return dict(zip(node.ufl_free_indices, node.ufl_index_dimensions, strict=True))
        ranges: dict[int, int] = {}
        for operand in node.ufl_operands:
            ranges |= self._done[id(operand)].ranges
        return ranges

    def _value(self, node: Any, indices: Indices) -> _fe.Expr:
        name = node._ufl_class_.__name__
        operands = node.ufl_operands
        if name in OPERATIONS:
            return _fe.apply(OPERATIONS[name], [self._at(each, indices) for each in operands])
        if not operands:
            return self._terminal(node, name)
        if isinstance(node, classes.Indexed):
            place = [
                int(index) if isinstance(index, classes.FixedIndex) else indices[index.count()]
                for index in operands[1]
            ]
            return self._at(operands[0], indices).entry(place)
        if isinstance(node, classes.IndexSum | classes.ComponentTensor):
            bound = [index.count() for index in operands[1]]
            shape = [self._done[id(operands[0])].ranges[index] for index in bound]
            terms = [
                self._at(operands[0], {**indices, **dict(zip(bound, choice, strict=True))})
                for choice in choices(shape)
            ]
            if isinstance(node, classes.IndexSum):
                return _fe.apply("+", terms)
            return _fe.apply("stack", terms).reshaped(shape)
        if isinstance(node, classes.Variable):
            if node not in self._variables:  # UFL's passes copy a variable, and keep its label.
                self._variables[node] = _fe.apply("variable", [self._at(operands[0], {})])
            return self._variables[node]
        if name == "CoefficientDerivative":
            value = self._at(operands[0], indices)
            return _fe.apply(
                "+", [_fe.apply("derivative", [value, *c]) for c in self.changes(node)]
            )
        if isinstance(node, classes.Conj | classes.Real):
            return self._at(operands[0], indices)
        if isinstance(node, classes.Imag):
            return numbers(np.zeros(self._at(operands[0], indices).shape))
        raise lacking(node)

    def _terminal(self, node: Any, name: str) -> _fe.Expr:
        if isinstance(node, Symbol):
            return node._expr
        if isinstance(node, classes.Argument):
            return self._argument(node)
        if name in GEOMETRY:
            return _fe.geometry(GEOMETRY[name], mesh_of(node.ufl_domains()[0]).core)
        if isinstance(node, classes.RealValue):
            return numbers(node.value())
        if isinstance(node, classes.Zero):
            return numbers(np.zeros(node.ufl_shape))
        if isinstance(node, classes.Identity | classes.PermutationSymbol):
            entries = [float(node[place]) for place in choices(node.ufl_shape)]
            return numbers(np.reshape(entries, node.ufl_shape))
        raise lacking(node)


def lower(expression: Any) -> _fe.Expr:
    """For an expression with no test or trial function."""
    return Lowering()(expression)
