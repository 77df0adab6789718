kiln_layer(la USES support runtime comm engine)
