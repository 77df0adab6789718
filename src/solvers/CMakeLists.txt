kiln_layer(solvers USES support runtime comm fem LINKS kiln_eigen3)
