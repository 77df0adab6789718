kiln_test(ceed LINKS Kiln::ceed)
add_dependencies(test_ceed bench_ceed)

if(KILN_INSTALL_ADAPTERS)
  add_test(NAME install_ceed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_install ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(install_ceed PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK install
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CC=${CMAKE_C_COMPILER};CFLAGS=${CMAKE_CXX_FLAGS};KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()
