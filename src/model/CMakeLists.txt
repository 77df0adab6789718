kiln_layer(model USES support runtime comm element mesh io engine la form fem solvers)
