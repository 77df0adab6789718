kiln_layer(solvers USES support runtime fem)
