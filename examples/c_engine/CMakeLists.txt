cmake_minimum_required(VERSION 3.22)
project(engine C)

find_package(oploader REQUIRED)
add_executable(engine engine.c)
target_link_libraries(engine PRIVATE oploader::oploader)
