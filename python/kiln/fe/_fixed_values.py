"""The part of a gradient that goes through the values of Dirichlet conditions."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import ufl

from .._core import InputError, _fe
from ._assemble import Assembler
from ._conditions import Dirichlet, lowered
from ._elements import PIOLA_MAPS, Element, fields_of
from ._expressions import lower
from ._functions import Constant, Function
from ._parameters import Parameter, add, each_unit
from ._problems import LinearProblem
from ._spaces import FunctionSpace
from ._vectors import Vector


def blocks_of(space: FunctionSpace, values: Any) -> Iterator[tuple[FunctionSpace, Any]]:
    """For each field, the space of one of its components, and its entries as [node][component]."""
    first = 0
    for field in fields_of(space.element):
        component = space._like(Element(field.family, field.cell, field.degree))
        count, width = component.vector_size, math.prod(field.shape)
        yield component, values[first : first + count * width].reshape(count, width)
        first += count * width


def has_moments(space: FunctionSpace) -> bool:
    return any(field.family in PIOLA_MAPS for field in fields_of(space.element))


class Coarsening:
    """Takes a load on a Lagrange space to a space of lower order, which lies within it."""

    def __init__(self, source: FunctionSpace, target: FunctionSpace) -> None:
        u, v = ufl.TrialFunction(source), ufl.TestFunction(source)
        dx = ufl.dx(degree=2 * fields_of(source.element)[0].degree)
        self._mass = LinearProblem(u * v * dx == 0, rtol=1e-12)
        self._density = Function(source)
        self._load = Assembler(self._density * ufl.TestFunction(target) * dx)

    def __call__(self, load: Any) -> Any:
        self._density.values.zero()
        self._mass.solve(self._density, load=load)
        return self._load().numpy()


class FixedValues:
    """How the values that `conditions` give to `space` change with one parameter."""

    def __init__(
        self,
        space: FunctionSpace,
        parts: Sequence[FunctionSpace],
        conditions: Sequence[Dirichlet],
        parameter: Parameter,
    ) -> None:
        self._space, self._parameter = space, parameter
        self._direction = parameter.direction()
        self._coarsenings: dict[tuple[FunctionSpace, FunctionSpace], Coarsening] = {}
        changes = [self._change_of(condition) for condition in conditions]
        self.do_change = not all(_fe.is_zero(change._value) for change in changes)
        if self.do_change:
            self._constraints = _fe.Constraints(space._core, lowered(changes, parts))

    def _change_of(self, condition: Dirichlet) -> Dirichlet:
        is_oriented = has_moments(condition.function_space)
        if self._parameter.is_mesh and (
            not _fe.is_zero(condition._value) if is_oriented else condition._is_normal
        ):
            raise InputError(
                "Kiln lacks the gradient by the mesh of a condition along its normals or tangents; "
                "put the condition in the form, by Nitsche's method"
            )
        operands = [condition._value, self._parameter.expr, lower(self._direction)]
        return with_value(condition, _fe.apply("derivative", operands))

    def _change(self) -> Vector:
        """Of the solution's fixed values, in the present direction."""
        change = Vector(self._space)
        self._constraints.impose(change.values)
        return change

    def add_to(self, total: Any, reaction: Vector) -> None:
        """`reaction` is the gradient by the fixed values themselves."""
        if isinstance(self._direction, Constant):
            for place in each_unit(self._direction):
                total[place] += reaction.dot(self._change())
            return
        space = total.function_space
        direction, result = np.zeros(space.vector_size), np.zeros(space.vector_size)
        weights = reaction.numpy()
        for (target, units), (_, sums) in zip(
            blocks_of(space, direction), blocks_of(space, result), strict=True
        ):
            for component in range(units.shape[1]):
                units[:, component] = 1
                self._direction.assign(direction)
                units[:, component] = 0
                for source, terms in blocks_of(self._space, weights * self._change().numpy()):
                    if space.mesh.comm.sum(float(terms.any())) > 0:
                        sums[:, component] += self._moved(source, target, terms.sum(axis=1))
        gradient = Vector(space, space.device.upload(result))
        self._check(gradient, reaction)
        add(total, gradient)

    def _moved(self, source: FunctionSpace, target: FunctionSpace, load: Any) -> Any:
        """The transpose of interpolation."""
        if source == target:
            return load
        high, low = (fields_of(space.element)[0] for space in (source, target))
        if {high.family, low.family} != {_fe.Family.lagrange} or low.degree > high.degree:
            raise self._refusal()
        if (source, target) not in self._coarsenings:
            self._coarsenings[source, target] = Coarsening(source, target)
        return self._coarsenings[source, target](load)

    def _check(self, gradient: Vector, reaction: Vector) -> None:
        """All this holds if a fixed value depends on the parameter at its own node alone."""
        self._direction.assign(np.random.default_rng(0).uniform(-1, 1, len(gradient)))
        change = self._change()
        terms = Vector(self._space, self._space.device.upload(reaction.numpy() * change.numpy()))
        error = abs(gradient.dot(self._direction) - reaction.dot(change))
        if error > 1e-6 * (terms.norm() + gradient.norm()):
            raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError(
            "for a gradient through a Dirichlet condition, its value must be a formula in the "
            "parameter itself, with no derivative or normal, and the parameter must have the fixed "
            "field's element or a Lagrange one of lower order"
        )


def with_value(condition: Dirichlet, value: _fe.Expr) -> Dirichlet:
    changed = copy.copy(condition)
    changed._value = value
    changed._cores = changed._on(changed.function_space)
    return changed
