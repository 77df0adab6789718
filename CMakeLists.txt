cmake_minimum_required(VERSION 3.22)
set(CMAKE_CXX_FLAGS_RELEASE_INIT "-O2")
project(Kiln VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Write a kernel once; run it at tuned speed on the device chosen at run time")

option(KILN_BUILD_TESTS "Build the tests (needs GoogleTest)" ${PROJECT_IS_TOP_LEVEL})
option(KILN_INSTALL_ADAPTERS "Install the libraries and headers that stand in for OCCA's and libCEED's" ON)
option(KILN_WERROR "Treat compiler warnings as errors" OFF)

# C is for the examples of the C interface; Fortran, if there is a compiler, for its module.
enable_language(C)
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
string(REPLACE "-O3" "" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fno-semantic-interposition $<$<BOOL:${KILN_WERROR}>:-Werror>)

# The build tree has the installed tree's shape, and both can be moved.
include(GNUInstallDirs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
add_subdirectory(compat/occa)
add_subdirectory(compat/ceed)
add_subdirectory(apps)
add_subdirectory(bench/runtime)
add_subdirectory(bench/ceed)
include(cmake/Install.cmake)
if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
