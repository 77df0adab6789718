"""Solves and functionals as operations of PyTorch, which nothing else in Kiln needs.

solve, misfit = Solve(problem, k), Functional((uh - data) ** 2 * dx, uh)
misfit(solve(torch.exp(m))).backward()
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable
from ufl.algorithms.analysis import extract_type

from .._core import InputError
from . import _functions
from ._assemble import Assembler
from ._functions import Constant, Function
from ._gradients import Adjoint, Gradient, Problem, checked
from ._parameters import Controls, Parameter, listed, parameters_of
from ._problems import NonlinearProblem
from ._spaces import FunctionSpace
from ._vectors import Vector


def tensor(values: Function | Vector | Constant) -> torch.Tensor:
    """A tensor that shares the memory of a function, a vector or a constant."""
    if isinstance(values, Constant):
        return torch.from_numpy(values._core.view().reshape(values.ufl_shape))
    return torch.from_dlpack(values._own_values())


def wait_for(tensors: Sequence[torch.Tensor]) -> None:
    """Kiln and PyTorch may queue their work on different streams."""
    for device in {each.device for each in tensors if each.is_cuda}:
        torch.cuda.synchronize(device)


@contextlib.contextmanager
def holding(places: Sequence[torch.Tensor], values: Sequence[torch.Tensor]) -> Iterator[None]:
    """Forms read `values` meanwhile. One that already lies in its place is not copied."""
    wait_for(places)
    pairs = [(p, v) for p, v in zip(places, values, strict=True) if not is_in(p, v)]
    before = [place.clone() for place, _ in pairs]
    written = {place.data_ptr() for place, _ in pairs}
    sources = [v.clone() if v.untyped_storage().data_ptr() in written else v for _, v in pairs]
    try:
        for (place, _), source in zip(pairs, sources, strict=True):
            place.copy_(source.reshape(place.shape))
        wait_for(places)
        yield
    finally:
        for (place, _), value in zip(pairs, before, strict=True):
            place.copy_(value)
        wait_for(places)


def is_in(place: torch.Tensor, value: torch.Tensor) -> bool:
    return bool(place.data_ptr() == value.data_ptr() and value.is_contiguous())


def check_shape(parameter: Parameter, number: int, value: Any) -> None:
    if not isinstance(value, torch.Tensor):
        raise InputError(f"input {number} must be a tensor, not {type(value).__name__}")
    shapes = [parameter.control.ufl_shape] if parameter.space is None else []
    if space := parameter.space:
        size, shape = space.vector_size, space.value_shape
        is_by_node = shape and space.element.sub_elements and size % space.value_size == 0
        shapes = [(size,), *([(size // space.value_size, *shape)] if is_by_node else [])]
    if tuple(value.shape) not in shapes or value.is_complex():
        raise InputError(
            f"input {number} must be real and of the shape {' or '.join(map(str, shapes))}, "
            f"not {value.dtype} of {tuple(value.shape)}"
        )


class Operation:
    """Takes a tensor for each parameter. `sources` are the UFL objects whose values it reads."""

    def __init__(self, parameters: Controls, beside: FunctionSpace | None, sources: Any) -> None:
        self._parameters = parameters_of(parameters, beside)
        if any(p.space and p.space.mesh.comm.size > 1 for p in self._parameters) or (
            beside and beside.mesh.comm.size > 1
        ):
            raise InputError("PyTorch's operations run on one rank; on many, use fe.gradient")
        self._inputs = [i for i, each in enumerate(self._parameters) if not each.is_mesh]
        self._places = [tensor(self._parameters[i].control) for i in self._inputs]
        named = {s for source in sources for s in extract_type(source, (Function, Constant))}
        others = [
            tensor(s) if isinstance(s, Constant) else torch.from_dlpack(s.values) for s in named
        ]
        known = {place.data_ptr() for place in self._places}
        self._places += {p.data_ptr(): p for p in others if p.data_ptr() not in known}.values()
        self._meshes: dict[int, torch.Tensor] = {}

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        if len(inputs) != len(self._parameters):
            raise InputError(f"expected {len(self._parameters)} tensors, not {len(inputs)}")
        for i, (parameter, value) in enumerate(zip(self._parameters, inputs, strict=True)):
            check_shape(parameter, i + 1, value)
            if parameter.is_mesh and not torch.equal(
                self._meshes.setdefault(i, value.detach().clone()), value
            ):
                raise InputError("a mesh cannot change: state the problem again on mesh.moved(...)")
        result: torch.Tensor = Node.apply(self, torch.is_grad_enabled(), *inputs)
        return result

    def _forward(self) -> torch.Tensor:
        raise NotImplementedError

    def _backward(self, result: torch.Tensor, weight: torch.Tensor) -> list[Any]:
        raise NotImplementedError


class Node(torch.autograd.Function):
    """It keeps all that the forms read, so that a loop may change any of it before `backward`."""

    @staticmethod
    def forward(ctx: Any, operation: Operation, keeps: bool, *inputs: torch.Tensor) -> torch.Tensor:
        places = operation._places
        wait_for(places)
        values = [inputs[i] for i in operation._inputs] + places[len(operation._inputs) :]
        if keeps := keeps and any(ctx.needs_input_grad):
            own = {place.data_ptr() for place in places}
            kept = [v.clone() if v.untyped_storage().data_ptr() in own else v for v in values]
        with holding(places, values):
            result = operation._forward()
        if keeps:
            ctx.operation = operation
            ctx.layouts = [(each.shape, each.dtype, each.device) for each in inputs]
            ctx.save_for_backward(result, *kept)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weight: torch.Tensor) -> Any:
        result, *values = (each.detach() for each in ctx.saved_tensors)
        with holding(ctx.operation._places, values):
            gradients = ctx.operation._backward(result, weight)
        fitted = [
            gradient.to(device, dtype).reshape(shape)
            for gradient, (shape, dtype, device) in zip(gradients, ctx.layouts, strict=True)
        ]
        return None, None, *fitted


def tensors_of(gradients: list[Any]) -> list[torch.Tensor]:
    return [tensor(g) if isinstance(g, Vector) else torch.tensor(np.array(g)) for g in gradients]


class Solve(Operation):
    """A problem's solution, as a function of tensors for `parameters`: `Solve(problem, [f, k])`.

    Functions and constants keep their own values, but for a nonlinear problem's unknown, from
    which the next solve starts. The tensor for a mesh is the displacement that it was moved by.
    """

    def __init__(self, problem: Problem, parameters: Controls) -> None:
        self.problem = checked(problem)
        self._adjoint = Adjoint(problem, listed(parameters))
        sides = [problem._equation.lhs, problem._equation.rhs]
        sources = [side for side in sides if hasattr(side, "integrals")]
        sources += [_functions.tensor(each._given) for each in self._adjoint._conditions]
        super().__init__(parameters, problem.function_space, sources)
        if isinstance(problem, NonlinearProblem):
            unknown = {tensor(part).data_ptr() for part in problem._fields.parts}
            self._places = [place for place in self._places if place.data_ptr() not in unknown]

    def _forward(self) -> torch.Tensor:
        solution = self.problem.solve()
        return tensor(solution.copy() if isinstance(self.problem, NonlinearProblem) else solution)

    def _backward(self, result: torch.Tensor, weight: torch.Tensor) -> list[Any]:
        device, u = self.problem.function_space.device, self._adjoint._u
        with holding([tensor(u)], [result]):
            return tensors_of(self._adjoint(device.wrap(weight.contiguous()), u))


class Functional(Operation):
    """The value of a form with no test function, as a function of tensors for `parameters`."""

    def __init__(self, form: Any, parameters: Controls) -> None:
        self._gradient = Gradient(form, [], listed(parameters))
        self._value = Assembler(form)
        spaces = [each.function_space for each in extract_type(form, Function)]
        super().__init__(parameters, spaces[0] if spaces else None, [form])

    def _forward(self) -> torch.Tensor:
        device = next((place.device for place in self._places if place.is_cuda), None)
        return torch.tensor(self._value(), dtype=torch.float64, device=device)

    def _backward(self, result: torch.Tensor, weight: torch.Tensor) -> list[Any]:
        return [each.mul_(float(weight)) for each in tensors_of(self._gradient())]
