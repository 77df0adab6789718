find_package(GTest)
if(NOT GTest_FOUND)
  message(WARNING "GoogleTest was not found (package libgtest-dev): the tests are not built.")
  return()
endif()

# Tests spend their time in the library and its kernels, so their own code is left unoptimised.
add_compile_options(-O0 -fPIC)
kiln_precompiled(kiln_test_headers ${KILN_STANDARD_HEADERS} <gtest/gtest.h>)
target_link_libraries(kiln_test_headers PRIVATE GTest::gtest)

# kiln_test(<name> [USES <layer whose private headers it reads>...] [LINKS <target>...] [ALONE <regex>])
# One test program, bin/test_<name>, from the sources in the current folder.
function(kiln_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "ALONE" "USES;LINKS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE kiln_test_common GTest::gtest_main ${test_LINKS})
  target_precompile_headers(test_${name} REUSE_FROM kiln_test_headers)
  kiln_unity(test_${name} ${test_ALONE})
  foreach(layer IN LISTS test_USES)
    target_include_directories(test_${name} PRIVATE
                               $<TARGET_PROPERTY:kiln_${layer},INTERFACE_INCLUDE_DIRECTORIES>)
  endforeach()
  add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1500
                       ENVIRONMENT KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  # The longest start first, so that none runs alone at the end.
  if(name MATCHES "^(applications|engine|flow|forms|ranks|solvers)$")
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(kiln_test_common STATIC ${common_sources})
target_include_directories(kiln_test_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kiln_test_common PUBLIC kiln kiln_fmt GTest::gtest)
kiln_unity(kiln_test_common)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
