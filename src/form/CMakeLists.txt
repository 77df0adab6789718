kiln_layer(form USES support okl element)
