if(KILN_BUILD_PYTHON)
  add_test(NAME docs COMMAND ${Python_EXECUTABLE} -B -m pytest -q tests/docs
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
