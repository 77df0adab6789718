"""Lowers UFL's forms to Kiln's."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from ufl import classes
from ufl.algorithms.analysis import has_type
from ufl.checks import is_scalar_constant_expression
from ufl.measure import integral_type_to_measure_name

from .._core import InputError, _fe
from ._expressions import Lowering, lacking
from ._mesh import mesh_of
from ._spaces import FunctionSpace, space_of

MEASURES = {
    "cell": _fe.MeasureKind.cells,
    "exterior_facet": _fe.MeasureKind.boundary,
    "interior_facet": _fe.MeasureKind.interior_faces,
}
GAUSS = {"default", "gauss", "gauss-jacobi", "gauss_jacobi", "canonical"}
LOBATTO = {"lobatto", "gll"}


def rule_of(metadata: Mapping[str, Any]) -> tuple[int, bool]:
    """The degree, or -1 for the integrand's, and whether the points are Lobatto's."""
    options = dict(metadata)
    degree = options.pop("quadrature_degree", -1)
    scheme = options.pop("quadrature_rule", options.pop("quadrature_scheme", None)) or "default"
    if str(scheme).lower() not in GAUSS | LOBATTO:
        raise InputError(
            f"Kiln lacks the quadrature scheme '{scheme}'; it has 'gauss' and 'lobatto'"
        )
    if options:
        raise InputError(
            f"Kiln lacks the metadata '{next(iter(options))}'; a measure takes quadrature_degree "
            "and quadrature_rule"
        )
    if not hasattr(degree, "__index__") or degree < -1:
        raise InputError(f"a quadrature degree is an integer from 0, not {degree!r}")
    return operator.index(degree), scheme.lower() in LOBATTO


def measure_of(integral: Any) -> _fe.Measure:
    kind = integral.integral_type()
    if kind not in MEASURES:
        raise InputError(f"Kiln lacks the measure {integral_type_to_measure_name[kind]} ({kind})")
    if integral.extra_domain_integral_type_map():
        raise InputError("Kiln lacks intersect_measures: a form is on one mesh")
    mesh = mesh_of(integral.ufl_domain())
    where, parts = integral.subdomain_id(), integral.subdomain_data()
    if parts is not None and not isinstance(parts, Mapping):
        raise InputError("subdomain_data is a dictionary from numbers to groups, if it is given")
    if where == "everywhere":
        place = None
    elif parts is not None and where not in parts:
        raise InputError(f"subdomain_data has no {where!r}, only {list(parts)}")
    else:
        dimension = mesh.topological_dimension - (kind != "cell")
        place = mesh._place(where if parts is None else parts[where], dimension)
    return _fe.Measure(MEASURES[kind], mesh.core, place, *rule_of(integral.metadata()))


def is_zero(form: Any) -> bool:
    return isinstance(form, int | float | classes.Zero) and bool(form == 0)


def checked(form: Any) -> Any:
    if isinstance(form, classes.Form | classes.ZeroBaseForm):
        return form
    if isinstance(form, classes.BaseForm):
        raise lacking(form)
    hint = "; an integrand needs a measure, such as dx" if isinstance(form, classes.Expr) else ""
    raise InputError(f"expected a form, not {type(form).__name__}{hint}")


class Arguments:
    """The test and the trial function of some forms.

    The parts of a `ufl.MixedFunctionSpace` become the fields of one mixed space.
    """

    def __init__(self, forms: Iterable[Any]) -> None:
        found: dict[int, dict[int | None, FunctionSpace]] = {}
        for form in forms:
            for argument in () if is_zero(form) else checked(form).arguments():
                space = space_of(argument.ufl_function_space())
                found.setdefault(argument.number(), {}).setdefault(argument.part(), space)
        if len(found) > 2:
            raise InputError(f"a form has a test and a trial function at most, not {len(found)}")
        self._numbers = sorted(found)
        self._keys = [sorted(found[n], key=lambda part: part or 0) for n in self._numbers]
        self.parts = [
            [found[n][key] for key in keys]
            for n, keys in zip(self._numbers, self._keys, strict=True)
        ]
        self.spaces = [space._whole or space for space in map(FunctionSpace._joined, self.parts)]
        """That of the test function and that of the trial function, as far as there are any."""

    def __call__(self, argument: Any) -> _fe.Expr:
        place = self._numbers.index(argument.number())
        space = space_of(argument.ufl_function_space())
        if len(self.parts[place]) > 1:
            space = self.spaces[place].sub(self._keys[place].index(argument.part()))
        return space._core.argument(is_trial=place == 1)


class Forms:
    """Lowers forms that have the same test and trial spaces."""

    def __init__(self, *forms: Any) -> None:
        arguments = Arguments(forms)
        self.spaces, self.parts = arguments.spaces, arguments.parts
        self._lower = Lowering(arguments)

    def __call__(self, form: Any, arity: int | None = None) -> _fe.Form:
        """The library's form. With an `arity` it keeps that, even if all its terms cancel."""
        integrals = form.integrals() if isinstance(form, classes.Form) else ()
        result = _fe.Form([self._integral(integral) for integral in integrals])
        return result if arity is None else self.with_arity(result, arity)

    def with_arity(self, form: _fe.Form, arity: int) -> _fe.Form:
        return form.or_zero([space._core for space in self.spaces[:arity]])

    def _integral(self, integral: Any) -> _fe.Form:
        # A derivative of the whole integral keeps its rule, and may move the mesh.
        integrand = integral.integrand()
        steps: list[Any] = []
        has_derivative = has_type(integrand, classes.CoefficientDerivative)
        while has_derivative and isinstance(
            integrand, classes.CoefficientDerivative | classes.Product
        ):
            if isinstance(integrand, classes.CoefficientDerivative):
                steps.append(integrand)
                integrand = integrand.ufl_operands[0]
                continue
            factor, rest = sorted(integrand.ufl_operands, key=is_scalar_constant_expression)[::-1]
            if not is_scalar_constant_expression(factor):
                break
            steps.append(factor)
            integrand = rest
        form = measure_of(integral).integral(self._lower(integrand))
        for step in reversed(steps):
            if isinstance(step, classes.CoefficientDerivative):
                form = _fe.Form([form.derivative(*change) for change in self._lower.changes(step)])
            else:
                form = form.scaled(self._lower(step))
        return form
