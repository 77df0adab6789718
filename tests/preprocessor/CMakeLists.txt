kiln_test(preprocessor USES okl)
