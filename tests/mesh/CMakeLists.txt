kiln_test(mesh)
