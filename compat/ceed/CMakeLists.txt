# libCEED's C and Fortran interfaces, over Kiln's public one.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/*.c)
add_library(libceed SHARED ${sources})
add_library(Kiln::ceed ALIAS libceed)
set_target_properties(libceed PROPERTIES OUTPUT_NAME ceed EXPORT_NAME ceed
                                         LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/cmake/exports.map)
target_include_directories(libceed PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(libceed PRIVATE KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(libceed PRIVATE kiln kiln_fmt ${CMAKE_DL_LIBS})
target_link_options(libceed PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cmake/exports.map)
target_precompile_headers(libceed REUSE_FROM kiln_standard_headers)
set_source_files_properties(src/topology_names.c PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
kiln_unity(libceed /fortran.cpp)
kiln_embed_kernels(libceed ceed kernels/*.h kernels/*.okl include/ceed/types.h)

# The prefix serves as CEED_DIR, for pkg-config, and for Kiln::ceed from find_package(Kiln).
if(KILN_INSTALL_ADAPTERS)
  install(TARGETS libceed EXPORT KilnTargets)
  install(DIRECTORY include/ TYPE INCLUDE)
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  configure_file(cmake/ceed.pc.in ceed.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ceed.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
