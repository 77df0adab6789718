kiln_test(fem)
