kiln_layer(fem USES support runtime mesh)
