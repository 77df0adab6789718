import os
import subprocess
import sys

PROGRAM = """
import multiprocessing
import kiln
import numpy as np

def peak(source):
    space = kiln.Space(kiln.Device("cpu"), kiln.Mesh.open("box:8x8"), order=2)
    geometry, u = space.geometry(), np.zeros(space.size)
    solver = kiln.ConjugateGradient(kiln.helmholtz(space, geometry), space.entries_on("xmin"))
    solver.solve(source * np.asarray(kiln.load(space, geometry, 1)), u)
    return round(float(u.max()), 3)

print(peak(1))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(peak, [2, 3]).get(120))
"""


def test_forked_workers_solve_after_their_parent():
    # -u'' = f with u(0) = 0 and u'(1) = 0 has u(1) = f / 2.
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == "0.5\n[1.0, 1.5]\n", done.stderr
