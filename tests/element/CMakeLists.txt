kiln_test(element)
