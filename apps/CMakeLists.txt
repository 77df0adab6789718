# The `kiln` command. It sees the public headers alone, and the meaning of OCCA's properties.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(kiln_command ${sources})
set_target_properties(kiln_command PROPERTIES OUTPUT_NAME kiln)
target_include_directories(kiln_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kiln_command PRIVATE KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(kiln_command PRIVATE kiln_occa_properties kiln_static kiln_fmt kiln_json kiln_cli11
                      kiln_xxhash)
target_precompile_headers(kiln_command PRIVATE ${KILN_STANDARD_HEADERS})
kiln_unity(kiln_command "/cli/command.cpp|/flow/(own_mesh|pipe|pipe_start|taylor_green).cpp")
kiln_embed_kernels(kiln_command apps)
kiln_embed_kernels(kiln_command bench ${PROJECT_SOURCE_DIR}/bench/portability/*.okl
                   ${PROJECT_SOURCE_DIR}/bench/native/* ${PROJECT_SOURCE_DIR}/bench/ceed/solids.h)
