kiln_test(check)
