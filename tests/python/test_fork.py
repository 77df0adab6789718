import os
import subprocess
import sys

import pytest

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

# The signal's handler runs between two iterations, while the solver is in use.
IN_A_SOLVE = """
import os, signal
import kiln
import numpy as np

space = kiln.Space(kiln.Device("cpu"), kiln.Mesh.open("box:64x64"), order=2)
a = kiln.helmholtz(space, space.geometry(), 1, 1)
solver, b = kiln.Gmres(a, restart=1), a @ space.nodes()[:, 0]

def fork(*_):
    if os.fork() == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        try:
            solver.solve(b, np.zeros(space.size))
        except kiln.UnavailableError as error:
            print(error, flush=True)
    else:
        os.wait()
    os._exit(0)

solver.solve(b, np.zeros(space.size), atol=1)
signal.signal(signal.SIGALRM, fork)
signal.setitimer(signal.ITIMER_REAL, 0.2)
solver.solve(b, np.zeros(space.size), rtol=0)
"""


def run(program):
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    return subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_solver_that_was_in_use_is_refused_in_the_child():
    done = run(IN_A_SOLVE)
    assert "fork()" in done.stdout, done.stderr


def test_forked_workers_solve_after_their_parent():
    # -u'' = f with u(0) = 0 and u'(1) = 0 has u(1) = f / 2.
    done = run(PROGRAM)
    assert done.stdout == "0.5\n[1.0, 1.5]\n", done.stderr


@pytest.mark.parametrize(
    ("setting", "spins"),
    [
        ({}, 4000 * max(min(len(os.sched_getaffinity(0)), 32) - 1, 1)),
        ({"OMP_NUM_THREADS": "2"}, 4000),
        ({"OMP_WAIT_POLICY": "passive"}, 0),
        ({"GOMP_SPINCOUNT": "77"}, 77),
    ],
)
def test_idle_threads_soon_sleep_unless_the_user_says_otherwise(setting, spins):
    script = f"""
import ctypes, kiln
kiln.Device("cpu").zeros(1 << 20)
assert "GOMP_SPINCOUNT" in {setting} or not ctypes.CDLL(None).getenv(b"GOMP_SPINCOUNT")
"""
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    environment = others | setting | {"OMP_DISPLAY_ENV": "verbose"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr.decode()
