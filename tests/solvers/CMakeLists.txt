kiln_test(solvers)
