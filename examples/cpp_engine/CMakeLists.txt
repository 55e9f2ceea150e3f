cmake_minimum_required(VERSION 3.22)
project(engine CXX)

find_package(oploader REQUIRED)
add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE oploader::oploader)
target_compile_features(engine PRIVATE cxx_std_17)
