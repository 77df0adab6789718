kiln_test(bench LINKS kiln_json)
add_dependencies(test_bench kiln_command)
