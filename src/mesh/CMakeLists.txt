kiln_layer(mesh USES support comm element)
