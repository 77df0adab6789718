kiln_layer(io USES support mesh)
