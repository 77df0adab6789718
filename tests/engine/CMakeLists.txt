kiln_test(engine)
