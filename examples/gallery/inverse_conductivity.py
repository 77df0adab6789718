"""A conductivity from two measured temperature fields, by PyTorch's L-BFGS. Takes the cells a side.

The measurements are made at a higher order than the model's, so it cannot match them exactly.
"""

import sys
from typing import Any

import kiln.fe as fe
import torch
import ufl
from kiln.fe.torch import Functional, Solve, tensor
from ufl import dx, exp, grad, inner

n = int(sys.argv[1]) if len(sys.argv) > 1 else 32
mesh = fe.box(n, n)
x, y = ufl.SpatialCoordinate(mesh)
truth = 1 + 2 * exp(-20 * ((x - 0.35) ** 2 + (y - 0.6) ** 2)) - 0.5 * x * (1 - y)


def experiments(k: Any, order: int) -> fe.LinearProblem:
    """The boundary is held at the temperature x in one, and at y in the other."""
    V = fe.FunctionSpace(mesh, ("Lagrange", order, (2,)))
    a = k * inner(grad(ufl.TrialFunction(V)), grad(ufl.TestFunction(V))) * dx
    return fe.LinearProblem(a == 0, fe.Dirichlet(V, (x, y)))


k = fe.Function(fe.FunctionSpace(mesh, ("Lagrange", 2)))
measured, model = experiments(truth, 3).solve(), experiments(k, 2)
u = fe.Function(model.function_space)
# Temperatures give k up to a factor, which its known mean settles.
mean, wanted = Functional(k * dx, k), fe.assemble(truth * dx)
misfit = inner(grad(u - measured), grad(u - measured)) + 1e-6 * inner(grad(k), grad(k))
solve, cost = Solve(model, k), Functional(misfit * dx, [u, k])
m = torch.zeros_like(tensor(k), requires_grad=True)
optimiser = torch.optim.LBFGS([m], max_iter=100, line_search_fn="strong_wolfe")


def closure() -> torch.Tensor:
    optimiser.zero_grad()
    loss = 1e4 * cost(solve(m.exp()), m.exp())
    loss.backward()
    return loss


optimiser.step(closure)
k.assign((m.exp() * wanted / mean(m.exp())).detach())
fe.write("inverse_conductivity.vtu", recovered=k, truth=truth)
error = (fe.assemble((k - truth) ** 2 * dx) / fe.assemble(truth**2 * dx)) ** 0.5
print(f"The relative error of the conductivity in L2 is {error:.2e}")
assert error < 0.005
