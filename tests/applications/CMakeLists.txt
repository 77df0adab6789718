kiln_test(applications LINKS kiln_json)
add_dependencies(test_applications kiln_command)
set_property(TEST applications APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
