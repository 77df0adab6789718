kiln_layer(solvers USES support runtime comm engine la LINKS kiln_eigen3)
