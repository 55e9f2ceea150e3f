cmake_minimum_required(VERSION 3.22)
project(oploader_acme LANGUAGES C)
find_package(oploader REQUIRED)

# The file must be named liboploader_<backend>.so.
add_library(oploader_acme MODULE acme.c)
target_link_libraries(oploader_acme PRIVATE oploader::plugin ${CMAKE_DL_LIBS})
set_target_properties(oploader_acme PROPERTIES C_VISIBILITY_PRESET hidden)
file(COPY probes DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
