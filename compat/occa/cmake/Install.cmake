# Makes the prefix serve as OCCA_DIR and for find_package(OCCA).
include(CMakePackageConfigHelpers)

install(TARGETS libocca EXPORT OCCATargets)
install(DIRECTORY ${headers}/ TYPE INCLUDE)
if(CMAKE_Fortran_COMPILER_LOADED)
  install(DIRECTORY ${modules}/ TYPE INCLUDE)
  # OCCA keeps its Fortran module in a library of its own, which clients name when they link.
  file(CREATE_LINK libocca.so ${CMAKE_CURRENT_BINARY_DIR}/libocca_fortran.so SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libocca_fortran.so TYPE LIB)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/OCCA)
install(EXPORT OCCATargets NAMESPACE OCCA:: DESTINATION ${package_dir})
write_basic_package_version_file(OCCAConfigVersion.cmake VERSION 2.0.0 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/OCCAConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/OCCAConfigVersion.cmake
        DESTINATION ${package_dir})

# Makefiles written for OCCA include this path.
configure_file(cmake/client.mk.in client.mk @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/client.mk DESTINATION scripts/build RENAME Makefile)

# For each API version, a folder that stands in for OCCA's tree: as OCCA_DIR, or under add_subdirectory.
foreach(api_version 1 2)
  set(name occa-${api_version})
  set(staged ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_DATADIR}/kiln/${name} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_FULL_DATADIR}/kiln/${name} ${CMAKE_INSTALL_FULL_LIBDIR})
  foreach(header occa.hpp occa.h)
    file(CONFIGURE OUTPUT ${staged}/include/${header} CONTENT
         "#ifndef OCCA_API_VERSION\n#define OCCA_API_VERSION ${api_version}\n#endif\n#include \"../${to_include}/${header}\"\n")
  endforeach()
  file(CREATE_LINK ../${to_include}/occa ${staged}/include/occa SYMBOLIC)
  file(CREATE_LINK ${to_lib} ${staged}/lib SYMBOLIC)
  configure_file(cmake/Subdirectory.cmake.in ${staged}/CMakeLists.txt @ONLY)
  install(DIRECTORY ${staged} DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln)
endforeach()
