kiln_test(solvers)
add_dependencies(test_solvers kiln_command)
if(TARGET kiln_hypre)
  # hypre starts MPI, which does not free all that it allocates.
  set_property(TEST solvers APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endif()
