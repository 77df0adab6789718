kiln_layer(solvers USES support runtime fem LINKS kiln_eigen3)
