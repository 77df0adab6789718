"""Maxwell's eigenvalues in an L-shaped cavity with conducting walls. Takes the refinements."""

import sys
from pathlib import Path

import kiln.fe as fe
import numpy as np
from ufl import TestFunction, TrialFunction, curl, dx, inner

refinements = int(sys.argv[1]) if len(sys.argv) > 1 else 2
mesh = fe.read_mesh(Path(__file__).with_name("l_shape.msh")).refined(refinements)
V = fe.FunctionSpace(mesh, ("N1curl", 2))
u, v = TrialFunction(V), TestFunction(V)

a, m = inner(curl(u), curl(v)) * dx, inner(u, v) * dx
found, modes = fe.eigenpairs(a, m, 5, fe.Dirichlet(V, 0))
fe.write("maxwell_modes.vtu", {f"mode {i + 1}": mode for i, mode in enumerate(modes)})

reference = np.array([1.475622, 3.534031, np.pi**2, np.pi**2, 11.389479])
print(f"Eigenvalues: {found.round(6)}\nDauge's:     {reference.round(6)}")
assert np.allclose(found, reference, rtol=0.005)
