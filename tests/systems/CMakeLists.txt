kiln_test(systems)
