kiln_test(check)

# Other suites' kernels must pass on the check device too. It is slow, so large cases are left out.
function(kiln_suite_on_check suite filter)
  add_test(NAME ${suite}_on_check COMMAND test_${suite} --gtest_brief=1 --gtest_filter=${filter}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${suite}_on_check PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from" ENVIRONMENT
                       "KILN_TEST_BACKENDS=check;KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

kiln_suite_on_check(okl */check:-*Collapsed*)
kiln_suite_on_check(bench *Vectors.*/check:*Gemm.Own*/check)
