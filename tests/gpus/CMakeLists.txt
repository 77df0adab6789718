# Stand-ins for vendors' libraries, so that what needs several GPUs is tested on every machine.
set(stand_ins ${PROJECT_BINARY_DIR}/stand-ins)

# kiln_stand_in(<name> <file> <source> [<other names of the file>...]) makes the target
# kiln_stand_in_<name>, the library stand-ins/<name>/<file>.
function(kiln_stand_in name file source)
  add_library(kiln_stand_in_${name} SHARED stand_ins/${source})
  set_target_properties(kiln_stand_in_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${stand_ins}/${name})
  target_link_options(kiln_stand_in_${name} PRIVATE LINKER:-Bsymbolic)
  file(MAKE_DIRECTORY ${stand_ins}/${name}/lib)
  foreach(other IN LISTS ARGN)
    file(CREATE_LINK ../${file} ${stand_ins}/${name}/lib/${other} SYMBOLIC)
  endforeach()
endfunction()

# A program that links this has it as its CUDA driver, even where a real one is installed. With
# CUDA_HOME set to KILN_STAND_INS "/cuda", it is NVRTC and cuBLAS too.
kiln_stand_in(cuda libcuda.so.1 gpu.cpp libnvrtc.so.13 libcublas.so.13)
target_compile_definitions(kiln_stand_in_cuda INTERFACE KILN_STAND_INS="${stand_ins}")
target_link_options(kiln_stand_in_cuda INTERFACE LINKER:--disable-new-dtags)

kiln_stand_in(hip libamdhip64.so.6 gpu.cpp libamdhip64.so libhiprtc.so)
target_compile_definitions(kiln_stand_in_hip PRIVATE AS_HIP)

kiln_stand_in(opencl libOpenCL.so.1 opencl.cpp)

kiln_stand_in(sycl libkiln_sycl.so sycl.cpp)
target_include_directories(kiln_stand_in_sycl PRIVATE
                           $<TARGET_PROPERTY:kiln_backends,INTERFACE_INCLUDE_DIRECTORIES>)

kiln_test(gpus USES backends LINKS kiln_stand_in_cuda Kiln::ceed ${CMAKE_DL_LIBS})
add_dependencies(test_gpus kiln_stand_in_hip kiln_stand_in_opencl kiln_stand_in_sycl)

# These two programs define some of a library's functions, which Kiln's plug-ins then call.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
if(MPI_CXX_FOUND)
  add_executable(gpu_rank programs/gpu_rank.cpp)
  target_link_libraries(gpu_rank PRIVATE kiln kiln_stand_in_cuda MPI::MPI_CXX)
  set_target_properties(gpu_rank PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(test_gpus gpu_rank)
endif()
if(TARGET kiln_hypre)
  add_executable(hypre_client programs/hypre_client.cpp)
  target_include_directories(hypre_client PRIVATE
                             $<TARGET_PROPERTY:kiln_comm,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(hypre_client SYSTEM PRIVATE ${KILN_HYPRE_INCLUDE_DIR})
  target_link_libraries(hypre_client PRIVATE kiln ${KILN_HYPRE_LIBRARY} MPI::MPI_CXX ${CMAKE_DL_LIBS})
  set_target_properties(hypre_client PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(test_gpus hypre_client)
endif()
