# kiln_layer(<folder> [USES <lower layer>...] [LINKS <target>...] [EXCLUDE <regex>] [ALONE <regex>])
#
# Makes the object library kiln_<folder> from the sources in the current folder. A layer's private
# headers are included as "<folder>/name.hpp" and are visible only to the layers that name it, so an
# include that points up the architecture does not compile. ALONE is for kiln_unity.
function(kiln_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "EXCLUDE;ALONE" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${layer_EXCLUDE}")
  endif()
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)

  add_library(kiln_${name} OBJECT ${sources})
  target_include_directories(kiln_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${view})
  list(TRANSFORM layer_USES PREPEND kiln_)
  target_link_libraries(kiln_${name} PUBLIC kiln_fmt ${layer_USES} PRIVATE ${layer_LINKS})
  target_precompile_headers(kiln_${name} REUSE_FROM kiln_standard_headers)
  kiln_unity(kiln_${name} ${layer_ALONE})
  kiln_embed_kernels(kiln_${name} ${name})
  set_property(GLOBAL APPEND PROPERTY KILN_LAYERS kiln_${name})
endfunction()

# Embeds each .okl file below the current folder in `target`. With the prefix "engine", the text of
# kernels/gather.okl is `kiln::embedded::gather_okl`, declared in "embedded/engine.hpp". Further
# arguments are patterns to use in place of *.okl.
function(kiln_embed_kernels target prefix)
  set(patterns ${ARGN})
  if(NOT patterns)
    set(patterns *.okl)
  endif()
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${patterns})
  if(NOT kernels)
    return()
  endif()
  set(root ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(declarations "")
  foreach(kernel IN LISTS kernels)
    get_filename_component(file ${kernel} NAME)
    string(MAKE_C_IDENTIFIER ${file} symbol)
    string(APPEND declarations "extern const std::string_view ${symbol};\n")
  endforeach()
  file(CONFIGURE OUTPUT ${root}/embedded/${prefix}.hpp CONTENT
       "#pragma once\n#include <string_view>\nnamespace kiln::embedded {\n${declarations}}\n")
  add_custom_command(
    OUTPUT ${root}/${prefix}.cpp
    COMMAND ${CMAKE_COMMAND} -DPREFIX=${prefix} -DOUTPUT=${root}/${prefix}.cpp
            "-DKERNELS=${kernels}" -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    COMMENT "Embedding the kernels of ${prefix}" VERBATIM)
  target_sources(${target} PRIVATE ${root}/${prefix}.cpp)
  target_include_directories(${target} PRIVATE ${root})
endfunction()
