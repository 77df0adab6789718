# See docs/performance.md.
add_executable(bench_ceed main.c)
target_link_libraries(bench_ceed PRIVATE Kiln::ceed m)
set_target_properties(bench_ceed PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers.
