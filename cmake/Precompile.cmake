# Parsing the standard headers is a third of the build, so they are precompiled once and shared.
# CMAKE_DISABLE_PRECOMPILE_HEADERS=ON builds without, and so finds an include that is missing.

# GCC passes over a precompiled header that does not suit a file's options; Clang stops there.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

set(KILN_STANDARD_HEADERS <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory>
    <mutex> <numeric> <optional> <span> <string> <unordered_map> <vector>)

# kiln_precompiled(<name> <header>...): a target for others to name in
# target_precompile_headers(... REUSE_FROM <name>). They must have its options, and -fPIC.
function(kiln_precompiled name)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

kiln_precompiled(kiln_standard_headers ${KILN_STANDARD_HEADERS})
