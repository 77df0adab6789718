kiln_layer(okl USES support)
