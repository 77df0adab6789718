kiln_layer(patterns USES support okl runtime)
