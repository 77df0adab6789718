# A project of its own that builds Kiln from a git repository:
#   cmake -S . -B build -DKILN_URL=<repository> && cmake --build build --target poisson
cmake_minimum_required(VERSION 3.22)
project(Poisson LANGUAGES CXX)
set(KILN_TAG main CACHE STRING "The branch, tag or commit of Kiln")

include(FetchContent)
FetchContent_Declare(Kiln GIT_REPOSITORY ${KILN_URL} GIT_TAG ${KILN_TAG})
FetchContent_MakeAvailable(Kiln)

add_executable(poisson main.cpp)
target_link_libraries(poisson PRIVATE Kiln::kiln)
