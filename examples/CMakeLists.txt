# Each example checks its own result, so each is also a test. Run one from its folder.
function(kiln_example name source library)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${library})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${source} DIRECTORY)
  add_test(NAME example_${name} COMMAND example_${name} WORKING_DIRECTORY ${folder})
  set_tests_properties(example_${name} PROPERTIES
                       ENVIRONMENT KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

function(kiln_skipped_example name reason)
  add_test(NAME example_${name} COMMAND ${CMAKE_COMMAND} -E echo "no ${reason}")
  set_tests_properties(example_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "no ")
endfunction()

kiln_example(add_vectors add_vectors/main.cpp Kiln::kiln)
kiln_example(matrix_product matrix_product/main.cpp Kiln::kiln)
kiln_example(streams streams/main.cpp Kiln::kiln)
kiln_example(native_kernel native_kernel/main.cpp Kiln::kiln)
kiln_example(patterns patterns/main.cpp Kiln::kiln)
kiln_example(weak_form weak_form/main.cpp Kiln::kiln)
kiln_example(elasticity elasticity/main.cpp Kiln::kiln)
kiln_example(minimal_surface minimal_surface/main.cpp Kiln::kiln)
kiln_example(transient_heat gallery/transient_heat.cpp Kiln::kiln)
kiln_example(thick_plate gallery/thick_plate.cpp Kiln::kiln)

kiln_example(add_vectors_occa add_vectors/occa.cpp OCCA::libocca)
kiln_example(add_vectors_c add_vectors/main.c OCCA::libocca)
set_target_properties(example_add_vectors_c PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers.
if(CMAKE_Fortran_COMPILER_LOADED)
  kiln_example(add_vectors_fortran add_vectors/main.f90 OCCA::libocca)
  set_target_properties(example_add_vectors_fortran PROPERTIES COMPILE_OPTIONS "" LINKER_LANGUAGE CXX)
else()
  kiln_skipped_example(add_vectors_fortran "Fortran compiler")
endif()

kiln_example(rod_c rod/main.c Kiln::ceed)
set_target_properties(example_rod_c PROPERTIES LINKER_LANGUAGE CXX)
if(CMAKE_Fortran_COMPILER_LOADED)
  kiln_example(rod_fortran rod/main.f90 Kiln::ceed)
  set_target_properties(example_rod_fortran PROPERTIES COMPILE_OPTIONS "" LINKER_LANGUAGE CXX)
else()
  kiln_skipped_example(rod_fortran "Fortran compiler")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND AND MPI_CXX_FOUND)
  pkg_check_modules(PETSC QUIET petsc)
endif()
if(PETSC_FOUND)
  kiln_example(petsc petsc/main.cpp "Kiln::kiln;MPI::MPI_CXX;${PETSC_LINK_LIBRARIES}")
  target_include_directories(example_petsc SYSTEM PRIVATE ${PETSC_INCLUDE_DIRS})
  # One process, with no daemon and no network. MPI keeps some memory to the end.
  set_property(TEST example_petsc APPEND PROPERTY ENVIRONMENT OMPI_MCA_ess_singleton_isolated=1
               OMPI_MCA_pml=ob1 OMPI_MCA_btl=self ASAN_OPTIONS=detect_leaks=0)
else()
  kiln_skipped_example(petsc "PETSc (package petsc-dev)")
endif()

kiln_example(fetch_content fetch_content/main.cpp Kiln::kiln)

# Other languages, through the C interface. Each is skipped if its tool is not installed.
find_program(KILN_JULIA julia)
find_program(KILN_RUSTC rustc)
set(julia_command ${KILN_JULIA} ${CMAKE_CURRENT_SOURCE_DIR}/julia/mass.jl)
set(rust_command sh -c [["$0" --edition 2021 "$1" -L "$LD_LIBRARY_PATH" -o mass && ./mass]]
                 ${KILN_RUSTC} ${CMAKE_CURRENT_SOURCE_DIR}/rust/mass.rs)
foreach(language julia rust)
  if(${language}_command MATCHES NOTFOUND OR CMAKE_CXX_FLAGS MATCHES sanitize)
    set(${language}_command ${CMAKE_COMMAND} -E echo "cannot run here")
  endif()
  add_test(NAME example_${language} COMMAND ${${language}_command})
  set_tests_properties(example_${language} PROPERTIES SKIP_REGULAR_EXPRESSION "cannot run here"
    ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY};KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
