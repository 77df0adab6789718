"""Makes `float(expression)` and `expression(point)` an error where there is no number.

UFL evaluates a terminal by calling `float` on it, and `float` by evaluating it. For a test function
or a quantity of the mesh that takes a time exponential in Python's limit of recursion, and it is
what `math.exp(v)` leads to. Expressions that UFL can evaluate keep their values.
"""

from typing import Any

from ufl import classes


def evaluate(self: Any, x: Any, mapping: Any, *arguments: Any, **options: Any) -> Any:
    if mapping.get(self) is None:
        kind = (
            "test or trial function" if isinstance(self, classes.Argument) else type(self).__name__
        )
        raise TypeError(f"a {kind} has no value of its own")
    return classes.Terminal.evaluate(self, x, mapping, *arguments, **options)


def as_float(self: Any) -> float:
    try:
        return float(self._ufl_evaluate_scalar_())
    except Exception as error:
        raise TypeError(
            f"this UFL expression is no number ({error}); in a form, use UFL's functions, such as "
            "ufl.exp, and not those of math or NumPy"
        ) from None


def install() -> None:
    classes.Argument.evaluate = evaluate  # type: ignore[method-assign]
    classes.GeometricQuantity.evaluate = evaluate  # type: ignore[method-assign]
    classes.Expr.__float__ = as_float  # type: ignore[method-assign]
