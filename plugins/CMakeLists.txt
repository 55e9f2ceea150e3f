function(oploader_plugin_part name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC .)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

function(oploader_plugin backend)
  file(GLOB sources CONFIGURE_DEPENDS ${backend}/*.cpp)
  add_library(oploader_${backend} MODULE ${sources})
  target_link_libraries(oploader_${backend} PRIVATE ${ARGN})
  # Clang leaves a sanitizer's symbols to the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES sanitize)
    target_link_options(oploader_${backend} PRIVATE LINKER:-z,defs)
  endif()
  oploader_export_only(oploader_${backend} oploader_plugin)
  oploader_ship(oploader_${backend} lib/oploader)
endfunction()

oploader_plugin_part(opl_plugin_common common opl_support)
oploader_embed(opl_plugin_common preludes.inc ${PROJECT_SOURCE_DIR} loader/support/small_float.h
               plugins/common/prelude/signature.h plugins/common/prelude/host_entry.h)

oploader_plugin_part(opl_plugin_gpu gpu opl_plugin_common)
file(GLOB gpu_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gpu/headers gpu/headers/*)
oploader_embed(opl_plugin_gpu standard_headers.inc ${CMAKE_CURRENT_SOURCE_DIR}/gpu/headers ${gpu_headers})

oploader_plugin(cpu opl_plugin_common)
oploader_plugin(cuda opl_plugin_gpu)
oploader_plugin(rocm opl_plugin_gpu)
oploader_plugin(ascend opl_plugin_common)
oploader_plugin(xpu opl_plugin_common)
oploader_ship_data(probes)
