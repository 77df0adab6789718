kiln_layer(support LINKS kiln_xxhash)
set_property(SOURCE plugins.cpp PROPERTY COMPILE_DEFINITIONS KILN_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
