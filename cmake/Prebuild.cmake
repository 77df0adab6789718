# The object library kiln_prebuilt: the kernels below the current folder that have a line
# "// prebuilt:", compiled. src/backends/prebuild/main.cpp describes that line.
set(KILN_CUDA_ARCHITECTURES "sm_80,sm_90" CACHE STRING
    "The GPUs that Kiln's own kernels are built for, if NVRTC is found")

add_executable(kiln_prebuild backends/prebuild/main.cpp)
target_link_libraries(kiln_prebuild PRIVATE kiln_backends kiln_runtime kiln_okl kiln_support
                                            Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(kiln_prebuild REUSE_FROM kiln_standard_headers)
target_compile_options(kiln_prebuild PRIVATE -fPIC)
set_target_properties(kiln_prebuild PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                               POSITION_INDEPENDENT_CODE OFF)

# Through a kernel cache, only what translates differently is compiled again. Builds that share
# ccache's folder share this one too.
set(cache ${CMAKE_CURRENT_BINARY_DIR}/prebuild-cache)
if(DEFINED ENV{CCACHE_DIR})
  set(cache $ENV{CCACHE_DIR}/kiln-kernels)
endif()
set(pack ${CMAKE_CURRENT_BINARY_DIR}/prebuilt.pack)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.okl)
if(CMAKE_CROSSCOMPILING)
  file(TOUCH ${pack})
else()
  add_custom_command(
    OUTPUT ${pack}
    COMMAND kiln_prebuild ${pack} ${cache} ${CMAKE_CXX_COMPILER} ",${KILN_CUDA_ARCHITECTURES}" ${kernels}
    DEPENDS kiln_prebuild ${kernels}
    COMMENT "Building Kiln's own kernels" VERBATIM)
endif()

add_library(kiln_prebuilt OBJECT ${PROJECT_SOURCE_DIR}/cmake/prebuilt_pack.cpp ${pack})
target_compile_definitions(kiln_prebuilt PRIVATE KILN_PACK="${pack}")
target_compile_options(kiln_prebuilt PRIVATE -fno-lto)
# A compiler cache does not see the file that the assembler reads.
set_target_properties(kiln_prebuilt PROPERTIES CXX_COMPILER_LAUNCHER "")
set_source_files_properties(${PROJECT_SOURCE_DIR}/cmake/prebuilt_pack.cpp PROPERTIES OBJECT_DEPENDS ${pack})
