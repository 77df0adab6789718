kiln_layer(backends USES support runtime)
