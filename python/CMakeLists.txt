# The package `kiln`. In a wheel it is the root of the installed tree; in a build it is python/kiln,
# with links to the sources and to bin/.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python module needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/kiln)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(kiln_python NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
kiln_unity(kiln_python)
target_link_libraries(kiln_python PRIVATE kiln kiln_fmt)
target_compile_definitions(kiln_python PRIVATE KILN_VERSION="${PROJECT_VERSION}")
set_target_properties(kiln_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                             INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

file(MAKE_DIRECTORY ${package}/fe)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kiln kiln/*.py)
foreach(script IN LISTS scripts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kiln/${script} ${package}/${script} SYMBOLIC)
endforeach()

if(NOT CMAKE_CXX_FLAGS MATCHES sanitize)  # Such a module cannot be imported without its runtime.
  nanobind_add_stub(kiln_python_stub MODULE _core PYTHON_PATH ${package} DEPENDS kiln_python
                    OUTPUT ${package}/_core.pyi MARKER_FILE ${package}/py.typed INCLUDE_PRIVATE)
endif()
if(SKBUILD)
  install(TARGETS kiln_python LIBRARY DESTINATION .)
  install(FILES ${package}/_core.pyi ${package}/py.typed DESTINATION .)
endif()
