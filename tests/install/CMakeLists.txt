foreach(method cmake pkg-config)
  add_test(NAME install_${method}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${method} ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(install_${method} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK install
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endforeach()

# Never built here: this gives the client a compile command, for clang-tidy.
add_library(install_client OBJECT EXCLUDE_FROM_ALL client/main.cpp)
target_link_libraries(install_client PRIVATE kiln)
