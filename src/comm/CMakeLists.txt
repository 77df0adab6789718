kiln_layer(comm USES support runtime EXCLUDE /comm/plugins/)

# kiln_plugin(<name> <library>...) makes libkiln_<name>.so from plugins/<name>.cpp. Each plug-in
# links one optional library, so that the others load without it.
function(kiln_plugin name)
  add_library(kiln_${name} MODULE plugins/${name}.cpp)
  target_include_directories(kiln_${name} PRIVATE
                             $<TARGET_PROPERTY:kiln_comm,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(kiln_${name} PRIVATE ${ARGN})
  set_target_properties(kiln_${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(kiln_comm kiln_${name})
  install(TARGETS kiln_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
if(MPI_CXX_FOUND)
  message(STATUS "Building the MPI plug-in for MPI ${MPI_CXX_VERSION}")
  kiln_plugin(mpi MPI::MPI_CXX ${CMAKE_DL_LIBS})
endif()

find_path(KILN_METIS_INCLUDE_DIR metis.h)
find_library(KILN_METIS_LIBRARY metis)
if(KILN_METIS_INCLUDE_DIR AND KILN_METIS_LIBRARY)
  kiln_plugin(metis ${KILN_METIS_LIBRARY})
  target_include_directories(kiln_metis SYSTEM PRIVATE ${KILN_METIS_INCLUDE_DIR})
endif()

find_path(KILN_HYPRE_INCLUDE_DIR HYPRE_parcsr_ls.h PATH_SUFFIXES hypre)
find_library(KILN_HYPRE_LIBRARY HYPRE)
if(MPI_CXX_FOUND AND KILN_HYPRE_INCLUDE_DIR AND KILN_HYPRE_LIBRARY)
  kiln_plugin(hypre ${KILN_HYPRE_LIBRARY} MPI::MPI_CXX)
  target_include_directories(kiln_hypre SYSTEM PRIVATE ${KILN_HYPRE_INCLUDE_DIR})
endif()
