kiln_test(backends USES support LINKS ${CMAKE_DL_LIBS})
