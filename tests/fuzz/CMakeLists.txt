# cmake --preset fuzz && cmake --build --preset fuzz && tests/fuzz/run okl|mesh SECONDS
add_library(fuzz_okl_target OBJECT okl.cpp)
target_link_libraries(fuzz_okl_target PRIVATE kiln_okl)
add_library(fuzz_mesh_target OBJECT mesh.cpp)
target_link_libraries(fuzz_mesh_target PRIVATE kiln_io)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_okl)
  target_link_libraries(fuzz_okl PRIVATE fuzz_okl_target kiln_okl kiln_support ${CMAKE_DL_LIBS})
  target_link_options(fuzz_okl PRIVATE -fsanitize=fuzzer)
  add_executable(fuzz_mesh)
  target_link_libraries(fuzz_mesh PRIVATE fuzz_mesh_target kiln_static)
  target_link_options(fuzz_mesh PRIVATE -fsanitize=fuzzer)
endif()
