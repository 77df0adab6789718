# OCCA's C++, C and Fortran interfaces, over Kiln's public one.
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include)

# JSON and the meaning of OCCA's properties, which the `kiln` command needs too.
set(shared_sources src/build_options.cpp src/json.cpp src/json_text.cpp src/modes.cpp src/types.cpp)
add_library(kiln_occa_properties OBJECT ${shared_sources})
target_include_directories(kiln_occa_properties
                           PUBLIC ${headers} ${CMAKE_CURRENT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(kiln_occa_properties PRIVATE kiln_fmt kiln_xxhash)
kiln_unity(kiln_occa_properties)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.cpp)
list(REMOVE_ITEM sources ${shared_sources})
add_library(libocca SHARED ${sources} $<TARGET_OBJECTS:kiln_occa_properties>)
add_library(OCCA::libocca ALIAS libocca)
set_target_properties(libocca PROPERTIES OUTPUT_NAME occa)
target_include_directories(libocca PUBLIC $<BUILD_INTERFACE:${headers}>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(libocca INTERFACE cxx_std_17)
target_link_libraries(libocca PRIVATE kiln kiln_fmt ${CMAKE_DL_LIBS})
target_precompile_headers(libocca REUSE_FROM kiln_standard_headers)
kiln_unity(libocca)
target_link_options(libocca PRIVATE LINKER:--exclude-libs,ALL)

if(CMAKE_Fortran_COMPILER_LOADED)
  include(cmake/FortranInterface.cmake)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
  occa_fortran_interface(${headers} ${CMAKE_CURRENT_BINARY_DIR}/occa_c.f90)
  add_library(kiln_occa_fortran OBJECT fortran/occa_types.f90 fortran/occa.f90
                                       ${CMAKE_CURRENT_BINARY_DIR}/occa_c.f90)
  set_target_properties(kiln_occa_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules}
                                                     COMPILE_OPTIONS "")
  target_sources(libocca PRIVATE $<TARGET_OBJECTS:kiln_occa_fortran>)
  target_include_directories(libocca INTERFACE $<BUILD_INTERFACE:${modules}>)
endif()

if(KILN_INSTALL_ADAPTERS)
  include(cmake/Install.cmake)
endif()
