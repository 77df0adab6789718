kiln_test(runtime USES support LINKS ${CMAKE_DL_LIBS})
