kiln_test(flow LINKS kiln_json ALONE /incompressible_test.cpp)
add_dependencies(test_flow kiln_command)
