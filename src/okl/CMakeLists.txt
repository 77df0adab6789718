kiln_layer(okl USES support ALONE /okl/dialects/)  # The dialects fill the same tables.

file(GLOB_RECURSE translator CONFIGURE_DEPENDS *.cpp *.hpp ../runtime/source.cpp ../runtime/program.cpp)
add_custom_command(
  OUTPUT identity.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${translator}" -P ${PROJECT_SOURCE_DIR}/cmake/Identity.cmake
  DEPENDS ${translator} ${PROJECT_SOURCE_DIR}/cmake/Identity.cmake
  COMMENT "Hashing the translator's sources" VERBATIM)
target_sources(kiln_okl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/identity.cpp)
