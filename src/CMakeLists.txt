# From the bottom of the architecture to the top.
foreach(layer support okl runtime backends patterns comm element mesh io engine la form fem solvers model)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${layer}/CMakeLists.txt)
    add_subdirectory(${layer})
  endif()
endforeach()
get_property(layers GLOBAL PROPERTY KILN_LAYERS)
include(${PROJECT_SOURCE_DIR}/cmake/Prebuild.cmake)
list(APPEND layers kiln_prebuilt)

# The same objects twice: libkiln.so for users, and an archive that makes the command one file.
add_library(kiln SHARED)
add_library(kiln_static STATIC)
add_library(Kiln::kiln ALIAS kiln)
foreach(library kiln kiln_static)
  foreach(layer IN LISTS layers)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${layer}>)
  endforeach()
  target_link_libraries(${library} PRIVATE kiln_fmt Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
if(NOT SKBUILD)  # A wheel cannot hold links.
  set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
target_link_options(kiln PRIVATE LINKER:--exclude-libs,ALL)
