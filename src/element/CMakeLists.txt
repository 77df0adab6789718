kiln_layer(element USES support LINKS kiln_eigen3)
