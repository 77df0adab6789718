kiln_layer(fem USES support runtime mesh LINKS kiln_eigen3)
