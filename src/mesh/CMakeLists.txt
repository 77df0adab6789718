kiln_layer(mesh USES support)
