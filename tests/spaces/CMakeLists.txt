kiln_test(spaces)
