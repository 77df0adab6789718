cmake_minimum_required(VERSION 3.22)
project(Client LANGUAGES CXX)

find_package(Kiln 0.1 REQUIRED)
add_executable(client main.cpp)
target_link_libraries(client PRIVATE Kiln::kiln)
