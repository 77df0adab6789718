"""Solves, and problems that keep their operators and preconditioner from one to the next."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import ufl
from numpy.typing import NDArray

from .._core import InputError, _fe
from ._assemble import Matrix, choice
from ._conditions import Conditions, lowered
from ._expressions import lower
from ._forms import Forms, is_zero
from ._functions import Constant, Function
from ._spaces import FunctionSpace
from ._vectors import Vector, buffer_in

Report = dict[str, Any]
Unknown = Function | Sequence[Function]


def solver_options(
    *,
    rtol: float | None = None,
    atol: float | None = None,
    max_iterations: int | None = None,
    max_newton_iterations: int | None = None,
    solver: str = "automatic",
    preconditioner: Any = "automatic",
    progress: Callable[[Report], object] | None = None,
    **others: Any,
) -> _fe.SolverOptions:
    if others:
        known = ", ".join(solver_options.__kwdefaults__)
        raise TypeError(
            f"a solve has no option '{next(iter(others))}'. It takes an equation, its conditions "
            f"and the unknown, and then {known}"
        )
    options = _fe.SolverOptions(progress)
    limits = dict(
        rtol=rtol,
        atol=atol,
        max_iterations=max_iterations,
        max_newton_iterations=max_newton_iterations,
    )
    for name, limit in limits.items():
        if limit is not None:
            setattr(options, name, limit)
    options.solver = choice(_fe.Solver, "solver", solver)
    if isinstance(preconditioner, str):
        options.preconditioner = choice(_fe.Preconditioning, "preconditioner", preconditioner)
    else:
        options.preconditioner_form = Forms(preconditioner)(preconditioner)
    return options


def sides_of(equation: Any) -> tuple[Any, Any]:
    if not isinstance(equation, ufl.equation.Equation):
        raise InputError(f"expected an equation, a == L or F == 0, not {type(equation).__name__}")
    return equation.lhs, equation.rhs


class Fields:
    """An unknown. Several functions are solved for as the fields of one."""

    def __init__(self, unknown: Unknown) -> None:
        self.parts = list(unknown) if isinstance(unknown, tuple | list) else [unknown]
        for part in self.parts:
            if not isinstance(part, Function):
                raise InputError(f"the unknown is a kiln.fe.Function, not {type(part).__name__}")
            part._own_values()
        self.spaces = [part.function_space for part in self.parts]
        is_one = len(self.parts) == 1
        self.whole = self.parts[0] if is_one else Function(FunctionSpace._joined(self.spaces))
        self._pairs = [] if is_one else list(zip(self.parts, self.whole.split(), strict=True))

    def within(self, form: _fe.Form) -> _fe.Form:
        return form.replaced([(part._expr, field._expr) for part, field in self._pairs])

    def solved(self, solve: Callable[[], Report]) -> Function:
        for part, field in self._pairs:
            field.assign(part)
        self.whole.report = solve()
        for part, field in self._pairs:
            part.assign(field).report = self.whole.report
        return self.whole


class LinearProblem:
    """`a == L`, or `F == 0` where F has a trial function. The options are those of `solve`.

    Each solve reads the present values of all functions, constants and conditions.
    """

    def __init__(self, equation: Any, conditions: Conditions = (), **options: Any) -> None:
        left, right = sides_of(equation)
        self._load = right if isinstance(right, Vector) else None
        right = right if self._load is None else 0
        forms = Forms(left, right)
        if len(forms.spaces) < 2:
            raise InputError(
                "the equation has no trial function; for a nonlinear problem, name the Function "
                "to find: solve(F == 0, conditions, unknown=u)"
            )
        a, load = forms(left), forms(right)
        if is_zero(right):
            a, load = a.lhs(), a.rhs()
        self.test_space, self.function_space = forms.spaces
        self._equation, self._conditions = equation, conditions
        self._parts = forms.parts[1]
        self._terms = [a, load.scaled(lower(-1))]
        self._fields: Fields | None = None
        self._has_other_load = False
        self._core = _fe.LinearProblem(
            forms.with_arity(a, 2),
            forms.with_arity(load, 1),
            lowered(conditions, self._parts),
            solver_options(**options),
        )

    def solve(self, unknown: Unknown | None = None, *, load: Any = None) -> Function:
        """Starts from `unknown`, which L may name, and leaves the solution there.

        `load` is an assembled vector in place of L.
        """
        fields = Fields(Function(self.function_space) if unknown is None else unknown)
        self._fields, self._has_other_load = fields, load is not None
        for part in fields.parts:
            part._solved_by = weakref.ref(self)
        load = self._load if load is None else load
        vector = None if load is None else buffer_in(self.test_space, load)
        return fields.solved(lambda: self._core.solve(vector, fields.whole._core))

    def solve_adjoint(self, load: Any) -> Function:
        """The z with a(w, z) = load . w for all w, where both are zero on the conditions."""
        z = Function(self.test_space)
        z.report = self._core.solve_adjoint(buffer_in(self.function_space, load), z._core)
        return z

    @property
    def matrix(self) -> Matrix:
        return Matrix(self._core.matrix(), self.test_space, self.function_space)


def residual_of(equation: Any) -> _fe.Form:
    left, right = sides_of(equation)
    forms = Forms(left, right)
    if len(forms.spaces) != 1:
        raise InputError(
            "a nonlinear equation has a test function, and the unknown in place of a trial function"
        )
    return forms(left if is_zero(right) else left - right, 1)


class NonlinearProblem:
    """`F == 0`, for the `unknown` that F names. Its Jacobian is derived."""

    def __init__(
        self, equation: Any, conditions: Conditions = (), *, unknown: Unknown, **options: Any
    ) -> None:
        self._fields = Fields(unknown)
        self.function_space = self._fields.whole.function_space
        self._equation, self._conditions, self._parts = equation, conditions, self._fields.spaces
        self._terms = [self._fields.within(residual_of(equation))]
        self._core = _fe.NonlinearProblem(
            self._terms[0],
            self._fields.whole._core,
            lowered(conditions, self._parts),
            solver_options(**options),
        )

    def solve(self) -> Function:
        """Starts from the unknown's values, which it keeps if Newton's method fails."""
        return self._fields.solved(self._core.solve)

    def solve_adjoint(self, load: Any) -> Function:
        """As for a linear problem, with the Jacobian at the unknown's present values."""
        z = Function(self._fields.whole.function_space)
        z.report = self._core.solve_adjoint(buffer_in(z.function_space, load), z._core)
        return z


class TransientProblem:
    """`F == 0`, where F names `unknown` and its derivative in time, `rate`, of the same space.

    F and the conditions may name the constant `time`.
    """

    def __init__(
        self,
        equation: Any,
        conditions: Conditions = (),
        *,
        unknown: Function,
        rate: Function,
        time: Constant | None = None,
        scheme: str = "bdf2",
        **options: Any,
    ) -> None:
        self.unknown, slope = Fields([unknown]).whole, Fields([rate]).whole
        self.time = Constant(unknown.function_space.mesh, 0) if time is None else time
        if not isinstance(self.time, Constant):
            raise InputError(f"time is a kiln.fe.Constant, not {type(time).__name__}")
        self._core = _fe.TransientProblem(
            residual_of(equation),
            self.unknown._core,
            slope._core,
            self.time._core,
            lowered(conditions),
            choice(_fe.TimeScheme, "scheme", scheme),
            solver_options(**options),
        )

    def advance(self, step: float) -> Function:
        """Takes the unknown, its rate and the time a step further. If that fails, they stay.

        If the unknown was given other values since the last step, the scheme starts anew from them.
        """
        self.unknown.report = self._core.advance(float(step))
        return self.unknown


def solve(
    equation: Any, conditions: Conditions = (), unknown: Unknown | None = None, **options: Any
) -> Function:
    """Solves `a == L`, or `F == 0` for `unknown` by Newton's method, and returns the solution.

    Raises `kiln.SolveError` if it does not converge. The options are `rtol`, `atol`,
    `max_iterations` and `max_newton_iterations`; `solver`, which is "automatic", "direct",
    "iterative", "cg", "minres" or "gmres"; `preconditioner`, which is "automatic", "none",
    "jacobi" or a bilinear form to make it from; and `progress`, which is called with the report so
    far. Collective.
    """
    lowered(conditions)
    if unknown is None or len(Forms(sides_of(equation)[0]).spaces) == 2:
        return LinearProblem(equation, conditions, **options).solve(unknown)
    return NonlinearProblem(equation, conditions, unknown=unknown, **options).solve()


def eigenpairs(
    a: Any, m: Any, count: int, conditions: Conditions = (), **options: Any
) -> tuple[NDArray[np.float64], list[Function]]:
    """The lowest values of a(u, v) = value m(u, v), and their functions, with m(u, u) = 1.

    Both forms are symmetric, and m is positive. The null space of a is left out. Collective.
    """
    forms = Forms(a, m)
    if len(forms.spaces) < 2:
        raise InputError("an eigenproblem takes two bilinear forms")
    fixed = lowered(conditions, forms.parts[1])
    values, cores, report = _fe.eigenpairs(
        forms(a), forms(m), count, fixed, solver_options(**options)
    )
    functions = [Function._of(forms.spaces[1], core) for core in cores]
    for function in functions:
        function.report = report
    return np.array(values), functions
