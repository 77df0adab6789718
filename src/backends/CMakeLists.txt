kiln_layer(backends USES support runtime EXCLUDE "(plugin|prebuild)/[^/]*$")

find_program(KILN_ICPX icpx HINTS ${KILN_SYCL_ROOT} ENV KILN_SYCL_ROOT PATH_SUFFIXES bin NO_CACHE)
if(KILN_ICPX)
  get_filename_component(sycl_root ${KILN_ICPX}/../.. ABSOLUTE)
endif()
if(NOT KILN_ICPX OR NOT EXISTS ${sycl_root}/lib/libsycl.so)
  return()
endif()

# These plug-ins hold no kernel, so the host's compiler builds them against DPC++'s runtime.
function(kiln_sycl_plugin name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} MODULE ${sources})
  target_include_directories(${name} PRIVATE
                             $<TARGET_PROPERTY:kiln_backends,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(${name} SYSTEM PRIVATE ${sycl_root}/include)
  target_compile_definitions(${name} PRIVATE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
                                             KILN_SYCL_ROOT="${sycl_root}")
  target_link_libraries(${name} PRIVATE ${sycl_root}/lib/libsycl.so)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                        INSTALL_RPATH ${sycl_root}/lib CXX_VISIBILITY_PRESET hidden)
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

message(STATUS "Building the SYCL plug-in against ${sycl_root}")
kiln_sycl_plugin(kiln_sycl sycl/plugin)

find_path(mkl_root include/oneapi/mkl/blas.hpp HINTS ${KILN_MKL_ROOT} ENV MKLROOT ${sycl_root} NO_CACHE)
if(mkl_root)
  message(STATUS "Building the oneMKL plug-in against ${mkl_root}")
  kiln_sycl_plugin(kiln_onemkl blas/onemkl_plugin)
  target_include_directories(kiln_onemkl SYSTEM PRIVATE ${mkl_root}/include)
  # oneMKL's libraries do not name each other, and PyPI's have no unversioned links.
  target_link_options(kiln_onemkl PRIVATE LINKER:--no-as-needed,--disable-new-dtags)
  foreach(part sycl_blas intel_ilp64 tbb_thread core)
    file(GLOB versions ${mkl_root}/lib/libmkl_${part}.so.*)
    target_link_libraries(kiln_onemkl PRIVATE ${versions})
  endforeach()
endif()
