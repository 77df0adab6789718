kiln_test(solvers)
add_dependencies(test_solvers kiln_command)
