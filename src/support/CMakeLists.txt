kiln_layer(support LINKS kiln_xxhash)
