kiln_test(bench LINKS kiln_json)
add_dependencies(test_bench kiln_command)
# Threads that spin while they wait would stall each other beside other tests on few cores.
set_property(TEST bench APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
