kiln_test(patterns)

function(kiln_patterns_with name filter)
  add_test(NAME patterns_${name} COMMAND test_patterns --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(patterns_${name} PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from" ENVIRONMENT
                       "${ARGN};KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

# Without a GPU, its schedules run on the check device, and at larger sizes on the CPU.
kiln_patterns_with(on_check Backends/* KILN_TEST_BACKENDS=check:0,check:1)
kiln_patterns_with(gpu_schedules *Large*:*TeamPatterns.* KILN_TEST_BACKENDS=serial KILN_PATTERN_SCHEDULE=gpu)
