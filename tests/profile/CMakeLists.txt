kiln_test(profile LINKS kiln_json)
add_executable(profiled_program program/main.cpp)
target_link_libraries(profiled_program PRIVATE kiln)
add_dependencies(test_profile profiled_program)
