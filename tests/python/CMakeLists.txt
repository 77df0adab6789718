if(TARGET kiln_python_stub)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs tests/python
           --junitxml=${PROJECT_BINARY_DIR}/reports/python.xml
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()
