# test_ranks starts the other two programs, and the command, under mpirun.
kiln_test(ranks LINKS kiln_json)
# Ranks that share a core yield it at every message, and a busy neighbour keeps it for milliseconds.
set_tests_properties(ranks PROPERTIES PROCESSORS 2)

file(GLOB collective_sources CONFIGURE_DEPENDS collective/*.cpp)
add_executable(collective_tests ${collective_sources})
target_link_libraries(collective_tests PRIVATE kiln_test_common GTest::gtest_main)
target_precompile_headers(collective_tests REUSE_FROM kiln_test_headers)
kiln_unity(collective_tests)

add_executable(rank_scenarios scenarios/main.cpp)
target_link_libraries(rank_scenarios PRIVATE kiln)
add_dependencies(test_ranks collective_tests rank_scenarios kiln_command)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
if(MPI_CXX_FOUND)
  add_executable(mpi_client scenarios/mpi_client.cpp)
  target_link_libraries(mpi_client PRIVATE kiln MPI::MPI_CXX)
  add_dependencies(test_ranks mpi_client)
endif()
