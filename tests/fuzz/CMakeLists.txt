# cmake --preset fuzz && cmake --build --preset fuzz && tests/fuzz/run SECONDS
add_library(fuzz_okl_target OBJECT okl.cpp)
target_link_libraries(fuzz_okl_target PRIVATE kiln_okl)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_okl)
  target_link_libraries(fuzz_okl PRIVATE fuzz_okl_target kiln_okl kiln_support ${CMAKE_DL_LIBS})
  target_link_options(fuzz_okl PRIVATE -fsanitize=fuzzer)
endif()
