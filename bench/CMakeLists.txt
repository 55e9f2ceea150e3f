find_package(benchmark REQUIRED)
add_executable(c_call c_call.cpp)
target_link_libraries(c_call PRIVATE oploader opl_options benchmark::benchmark)
target_compile_definitions(c_call PRIVATE SCALE_ADD_FOLDER="${PROJECT_SOURCE_DIR}/examples/scale_add")
