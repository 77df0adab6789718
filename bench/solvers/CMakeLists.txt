# The baseline of docs/performance.md. Built on request.
if(TARGET kiln_hypre)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX QUIET)
  add_executable(bench_boomeramg EXCLUDE_FROM_ALL boomeramg.cpp)
  target_include_directories(bench_boomeramg SYSTEM PRIVATE ${KILN_HYPRE_INCLUDE_DIR})
  target_link_libraries(bench_boomeramg PRIVATE kiln kiln_eigen3 ${KILN_HYPRE_LIBRARY} MPI::MPI_CXX)
endif()

# The iterations of docs/performance.md. Built on request.
add_executable(bench_systems EXCLUDE_FROM_ALL systems.cpp)
target_link_libraries(bench_systems PRIVATE kiln_static)
