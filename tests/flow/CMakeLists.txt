kiln_test(flow LINKS kiln_json)
add_dependencies(test_flow kiln_command)
