kiln_test(solve LINKS kiln_json)
add_dependencies(test_solve kiln_command)
