# Measurements of the runtime itself; see docs/performance.md. Built on request.
foreach(name overheads sycl_parity)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE kiln)
endforeach()
