kiln_layer(backends USES support runtime EXCLUDE /sycl/plugin/)
target_compile_definitions(kiln_backends PRIVATE KILN_LIBDIR="${CMAKE_INSTALL_LIBDIR}")

# The SYCL plug-in holds no kernel, so the host's compiler builds it against DPC++'s runtime.
find_program(KILN_ICPX icpx HINTS ${KILN_SYCL_ROOT} ENV KILN_SYCL_ROOT PATH_SUFFIXES bin NO_CACHE)
if(KILN_ICPX)
  get_filename_component(sycl_root ${KILN_ICPX}/../.. ABSOLUTE)
endif()
if(KILN_ICPX AND EXISTS ${sycl_root}/lib/libsycl.so)
  message(STATUS "Building the SYCL plug-in against ${sycl_root}")
  file(GLOB plugin_sources CONFIGURE_DEPENDS sycl/plugin/*.cpp)
  add_library(kiln_sycl MODULE ${plugin_sources})
  target_include_directories(kiln_sycl PRIVATE
                             $<TARGET_PROPERTY:kiln_backends,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(kiln_sycl SYSTEM PRIVATE ${sycl_root}/include)
  target_compile_definitions(kiln_sycl PRIVATE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
                                               KILN_SYCL_ROOT="${sycl_root}")
  target_link_libraries(kiln_sycl PRIVATE ${sycl_root}/lib/libsycl.so)
  set_target_properties(kiln_sycl PROPERTIES INSTALL_RPATH ${sycl_root}/lib
                                             CXX_VISIBILITY_PRESET hidden)
  install(TARGETS kiln_sycl LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
