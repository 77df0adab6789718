# Each example checks its own result, so each is also a test. Run one from its folder.
function(kiln_example name source library)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${library})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${source} DIRECTORY)
  add_test(NAME example_${name} COMMAND example_${name} WORKING_DIRECTORY ${folder})
  set_tests_properties(example_${name} PROPERTIES
                       ENVIRONMENT KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

kiln_example(add_vectors add_vectors/main.cpp Kiln::kiln)
kiln_example(matrix_product matrix_product/main.cpp Kiln::kiln)
kiln_example(streams streams/main.cpp Kiln::kiln)
kiln_example(native_kernel native_kernel/main.cpp Kiln::kiln)
kiln_example(weak_form weak_form/main.cpp Kiln::kiln)
kiln_example(elasticity elasticity/main.cpp Kiln::kiln)

kiln_example(add_vectors_occa add_vectors/occa.cpp OCCA::libocca)
kiln_example(add_vectors_c add_vectors/main.c OCCA::libocca)
set_target_properties(example_add_vectors_c PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers.
if(CMAKE_Fortran_COMPILER_LOADED)
  kiln_example(add_vectors_fortran add_vectors/main.f90 OCCA::libocca)
  set_target_properties(example_add_vectors_fortran PROPERTIES COMPILE_OPTIONS "" LINKER_LANGUAGE CXX)
else()
  add_test(NAME example_add_vectors_fortran COMMAND ${CMAKE_COMMAND} -E echo "no Fortran compiler")
  set_tests_properties(example_add_vectors_fortran PROPERTIES SKIP_REGULAR_EXPRESSION Fortran)
endif()
