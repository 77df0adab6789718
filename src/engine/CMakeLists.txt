kiln_layer(engine USES support runtime mesh LINKS kiln_eigen3 ALONE /factorizations.cpp)
