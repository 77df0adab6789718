# The code that reads users' files and text, under AddressSanitizer and UndefinedBehaviorSanitizer.
# Only that code is compiled again: the tests' objects and the rest of the library are linked as
# they are. The preset `sanitize` does the same for everything.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=undefined)
if(CMAKE_CXX_FLAGS MATCHES sanitize)
  return()
endif()
include(CheckLinkerFlag)
check_linker_flag(CXX "${sanitizers}" KILN_HAS_SANITIZERS)
if(NOT KILN_HAS_SANITIZERS)
  add_test(NAME sanitized COMMAND ${CMAKE_COMMAND} -E echo "no sanitizers")
  set_tests_properties(sanitized PROPERTIES SKIP_REGULAR_EXPRESSION "no ")
  return()
endif()
add_compile_options(${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)

set(readers support okl/preprocessor okl/parser io/gmsh mesh form)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${readers})
kiln_precompiled(kiln_sanitized_headers ${KILN_STANDARD_HEADERS})
add_library(kiln_sanitized OBJECT ${sources})
target_include_directories(kiln_sanitized PRIVATE $<TARGET_PROPERTY:kiln_fem,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(kiln_sanitized PRIVATE kiln_fmt kiln_xxhash)
target_compile_definitions(kiln_sanitized PRIVATE KILN_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
target_precompile_headers(kiln_sanitized REUSE_FROM kiln_sanitized_headers)
kiln_unity(kiln_sanitized)

# kiln_sanitized_test(<suite> <filter>). The linker takes the first copy of each function, so the
# sanitized objects stand before the others.
function(kiln_sanitized_test suite filter)
  add_executable(sanitized_${suite} $<TARGET_OBJECTS:kiln_sanitized> $<TARGET_OBJECTS:test_${suite}>
                                    $<TARGET_OBJECTS:kiln_test_common>)
  add_dependencies(sanitized_${suite} test_${suite})
  target_link_libraries(sanitized_${suite} PRIVATE kiln_static kiln_fmt GTest::gtest_main)
  target_link_options(sanitized_${suite} PRIVATE ${sanitizers})
  add_test(NAME sanitized_${suite} COMMAND sanitized_${suite} --gtest_brief=1 --gtest_filter=${filter}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(sanitized_${suite} PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from" ENVIRONMENT
                       "KILN_TEST_BACKENDS=serial;KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

kiln_sanitized_test(preprocessor -Limits.*)
kiln_sanitized_test(okl Errors.Name*:Passes.*)
kiln_sanitized_test(mesh *Wedge.*:*House.*:Gmsh.*:Periodic.*:Planes.*:*Refused*:*AreChecked-*EveryOrientation)
kiln_sanitized_test(forms Algebra.*:-*CostsWhat*)
