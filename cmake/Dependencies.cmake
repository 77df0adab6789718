# Every required dependency is used through its headers alone, so that a built Kiln needs no package.

# Defines the target kiln_<name> for a header library, or stops and names the package to install.
function(kiln_header_library name header package)
  find_path(KILN_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name})
  if(NOT KILN_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "Kiln needs <${header}>. Install the Debian or Ubuntu package ${package}, "
                        "run scripts/setup, or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
  add_library(kiln_${name} INTERFACE)
  target_include_directories(kiln_${name} SYSTEM INTERFACE ${KILN_${name}_INCLUDE_DIR})
endfunction()

kiln_header_library(fmt_headers fmt/core.h libfmt-dev)
kiln_header_library(json nlohmann/json.hpp nlohmann-json3-dev)
kiln_header_library(cli11 CLI/CLI.hpp libcli11-dev)
kiln_header_library(eigen3 Eigen/SparseCore libeigen3-dev)
kiln_header_library(xxhash xxhash.h libxxhash-dev)
target_compile_definitions(kiln_xxhash INTERFACE XXH_INLINE_ALL)
find_package(Threads REQUIRED)

add_library(kiln_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_library.cpp)
target_link_libraries(kiln_fmt PUBLIC kiln_fmt_headers)
