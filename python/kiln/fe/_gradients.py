"""Gradients through solves, by their adjoints."""

import weakref
from collections.abc import Sequence
from typing import Any

from .._core import InputError, _fe
from ._conditions import lowered
from ._expressions import lower
from ._fixed_values import FixedValues, has_moments, with_value
from ._forms import Forms
from ._functions import Function
from ._parameters import Controls, Parameter, Slope, add, listed, parameters_of, shaped
from ._problems import Fields, LinearProblem, NonlinearProblem
from ._spaces import FunctionSpace
from ._vectors import Vector, buffer_in

Problem = LinearProblem | NonlinearProblem


def checked(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            "a gradient goes through a LinearProblem or a NonlinearProblem, not through "
            f"{type(problem).__name__}; a time step is one of those, with the last step's solution "
            "as a parameter"
        )
    return problem


def solved_fields(problem: Problem) -> Fields:
    fields = checked(problem)._fields
    if fields is None or not fields.whole.report:
        raise InputError("a gradient is taken at a solution, so call the problem's solve() first")
    return fields


class Adjoint:
    """Takes the gradient of any number by a problem's solution to its gradients by `parameters`.

    Each call is one solve with the transposed operator, which shares the problem's preconditioner.
    """

    def __init__(self, problem: Problem, parameters: Controls) -> None:
        self._problem, self._controls = checked(problem), parameters
        space = problem.function_space
        self._parameters = parameters_of(parameters, space)
        self._conditions = [each for each in listed(problem._conditions) if each is not None]
        self._z = Function(space)
        changes = [(space._core.argument(is_trial=False), self._z._expr)]
        if isinstance(problem, LinearProblem):
            self._u = Function(space)
            changes.append((space._core.argument(is_trial=True), self._u._expr))
        else:
            self._u = problem._fields.whole
            parameters_of([*listed(parameters), *problem._fields.parts], space)
            self._refuse_naming(problem._fields, [])
        self._terms = [term.replaced(changes).scaled(lower(-1)) for term in problem._terms]
        self._slopes = [Slope(self._terms, each) for each in self._parameters]
        self._fixed = [
            FixedValues(space, problem._parts, self._conditions, each) for each in self._parameters
        ]
        self._reaction: Slope | None = None
        self.report: dict[str, Any] = {}
        """How the last adjoint solve went."""

    def __call__(self, load: Any, solution: Any = None) -> Any:
        """At the last solution, or at `solution`; and at the present values of all else."""
        problem, space = self._problem, self._u.function_space
        if isinstance(problem, LinearProblem):
            if problem._has_other_load:
                raise InputError("the last solve took an assembled load, which has no gradient")
            if solution is None:
                self._refuse_naming(solved_fields(problem), problem._terms)
        self._u.assign(solved_fields(problem).whole if solution is None else solution)
        load = Vector(space, buffer_in(space, load))
        self.report = problem._core.solve_adjoint(load.values, self._z._core)
        totals = [parameter.zero() for parameter in self._parameters]
        # The report does not count the null modes of a curl or a divergence.
        may_float = self.report["null_dimension"] or has_moments(space)
        may_drift = may_float and any(p.is_mesh for p in self._parameters)
        has_reaction = may_drift or any(fixed.do_change for fixed in self._fixed)
        reaction = self._reaction_to(load) if has_reaction else load
        for total, slope, fixed in zip(totals, self._slopes, self._fixed, strict=True):
            slope.add_to(total)
            if fixed.do_change:
                fixed.add_to(total, reaction)
        if may_drift:
            self._refuse_drift(reaction, load)
        return shaped(self._controls, totals)

    def _reaction_to(self, load: Vector) -> Vector:
        """What the adjoint solution leaves of its load."""
        self._reaction = self._reaction or Slope(self._terms, Parameter(self._u, None))
        reaction = Vector(load.function_space)
        add(reaction, load)
        self._reaction.add_to(reaction)
        return reaction

    def _refuse_naming(self, fields: Fields, forms: Sequence[_fe.Form]) -> None:
        for u in (part._expr for part in fields.parts):
            changes: list[Any] = [form.derivative(u, u) for form in forms]
            changes += [_fe.apply("derivative", [c._value, u, u]) for c in self._conditions]
            if not all(map(_fe.is_zero, changes)):
                raise InputError(
                    "the solve overwrote a function that its data name, so there is no gradient; "
                    "keep the earlier values in a Function of their own"
                )

    def _refuse_drift(self, reaction: Vector, load: Vector) -> None:
        """The mesh also chooses among the solutions of a singular problem."""
        held = [with_value(condition, lower(0)) for condition in self._conditions]
        fixed = lowered(held, self._problem._parts)
        _fe.Constraints(load.function_space._core, fixed).impose(reaction.values)
        left = self.report["residual"] / (self.report["initial_residual"] or 1)
        if reaction.norm() > (1e-5 + 10 * min(left, 1e-3)) * load.norm():
            raise InputError(
                "the problem is singular, and the functional depends on which solution is taken; "
                "for a gradient by the mesh, fix that with a condition"
            )


class Gradient:
    """That of a functional by `parameters`, lowered and built once; see `gradient`."""

    def __init__(
        self, functional: Any, problems: Problem | Sequence[Problem], parameters: Controls
    ) -> None:
        self._forms = Forms(functional)
        if self._forms.spaces:
            raise InputError("a gradient is of a number, but this form has a test function")
        self._functional, self._controls = functional, parameters
        self._problems = [checked(problem) for problem in listed(problems)]
        self._variables: list[Parameter] = []
        self._slopes: list[Slope] = []
        self.adjoints: list[Adjoint] = []
        """That of each problem, from the first call on."""

    def _prepare(self, solutions: list[list[Function]]) -> None:
        """The variables are the parameters, and then the parts of each solution."""
        controls, adjoints = listed(self._controls), []
        for problem, parts in zip(self._problems, solutions, strict=True):
            adjoints.append(Adjoint(problem, controls))
            controls = controls + parts
        spaces: list[FunctionSpace | None] = [
            each.function_space
            for each in (*self._problems, *self._functional.coefficients())
            if hasattr(each, "function_space")
        ]
        variables = parameters_of(controls, [*spaces, None][0])
        form = self._forms(self._functional)
        self._slopes = [Slope([form], variable) for variable in variables]
        self._variables, self.adjoints = variables, adjoints

    def _is_of_earlier_solutions(self) -> bool:
        """Whether the functional names solutions of some problem, but none that is a variable."""
        variables = {id(each.control) for each in self._variables}
        for problem in self._problems:
            own = {
                id(each)
                for each in self._functional.coefficients()
                if getattr(each, "_solved_by", None) == weakref.ref(problem)
            }
            if own and not own & variables:
                return True
        return False

    def __call__(self) -> Any:
        """At the problems' last solutions. Collective."""
        solutions = [solved_fields(problem).parts for problem in self._problems]
        if not self._variables:
            self._prepare(solutions)
        known = self._variables[len(listed(self._controls)) :]
        last = [id(part) for parts in solutions for part in parts]
        if [id(each.control) for each in known] != last or self._is_of_earlier_solutions():
            raise InputError(
                "a problem's last solve made a new Function, which the functional does not name; "
                "solve into the same one each time: problem.solve(uh)"
            )
        totals = [variable.zero() for variable in self._variables]
        for total, slope in zip(totals, self._slopes, strict=True):
            slope.add_to(total)
        for adjoint, parts in zip(self.adjoints[::-1], solutions[::-1], strict=True):
            totals, loads = totals[: -len(parts)], totals[-len(parts) :]
            for total, term in zip(totals, adjoint(joined(loads)), strict=True):
                add(total, term)
        return shaped(self._controls, totals)


def joined(parts: list[Vector]) -> Vector:
    if len(parts) == 1:
        return parts[0]
    whole, first = Vector(FunctionSpace._joined([part.function_space for part in parts])), 0
    for part in parts:
        whole.values[first : first + len(part)].write(part.values)
        first += len(part)
    return whole


def gradient(functional: Any, problems: Problem | Sequence[Problem], parameters: Controls) -> Any:
    """The gradient of a functional of the last solution of a problem, by one adjoint solve.

    `parameters` is a function, a constant or the mesh, or a list of those. The gradient by a
    constant has its shape. The others are each a `Vector`, whose `dot` with a change of the
    function, or with a displacement of the mesh, is the change of the functional. Of several
    `problems`, each may name the solutions of those before it. Collective.
    """
    return Gradient(functional, problems, parameters)()
