kiln_layer(runtime USES support okl)
