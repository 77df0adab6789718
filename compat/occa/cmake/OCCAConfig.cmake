# OCCA::libocca, served by Kiln. Asking for a version below 2 selects the 1.x rules.
if(NOT TARGET OCCA::libocca)
  include(${CMAKE_CURRENT_LIST_DIR}/../Kiln/KilnConfig.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/OCCATargets.cmake)
  add_library(OCCA::libocca_fortran ALIAS OCCA::libocca)
  if(OCCA_FIND_VERSION_MAJOR EQUAL 1)
    set_property(TARGET OCCA::libocca APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS OCCA_API_VERSION=1)
  endif()
endif()
