kiln_layer(element USES support LINKS kiln_eigen3 ALONE /inverse.cpp)
