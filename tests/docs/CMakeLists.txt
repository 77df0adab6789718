if(TARGET kiln_python_stub)
  add_test(NAME docs COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs tests/docs
           --junitxml=${PROJECT_BINARY_DIR}/reports/python-docs.xml
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_property(TEST docs PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
               KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache KILN_TEST_BUILD=${PROJECT_BINARY_DIR}
               CXX=${CMAKE_CXX_COMPILER})
endif()
