kiln_test(okl USES okl)
