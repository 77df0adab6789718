kiln_test(occa LINKS OCCA::libocca ALONE /version_1_test.cpp)
add_dependencies(test_occa kiln_command)
add_test(NAME completion COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_completion $<TARGET_FILE:kiln_command>)

if(KILN_INSTALL_ADAPTERS)
  add_test(NAME install_occa COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_install ${PROJECT_BINARY_DIR})
  set_tests_properties(install_occa PROPERTIES RESOURCE_LOCK install
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endif()

# Never built here: this gives the client a compile command, for clang-tidy.
add_library(occa_client OBJECT EXCLUDE_FROM_ALL client/main.cpp)
target_link_libraries(occa_client PRIVATE OCCA::libocca)
