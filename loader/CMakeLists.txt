# What the plugins and the command share with the host. Each links only the files that it uses.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(opl_support STATIC ${support_sources})
target_include_directories(opl_support PUBLIC .)
target_link_libraries(opl_support PUBLIC opl_options deps::json Threads::Threads ${CMAKE_DL_LIBS}
                                  PRIVATE deps::xxhash deps::spdlog)

file(GLOB host_sources CONFIGURE_DEPENDS manifest/*.cpp plugin/*.cpp variant/*.cpp store/*.cpp build/*.cpp
     resolve/*.cpp runtime/*.cpp call/*.cpp tasks/*.cpp verify/*.cpp)
add_library(opl_host STATIC ${host_sources})
target_link_libraries(opl_host PUBLIC opl_support)
# Code that runs once takes longer to page in than to run.
set(cold_sources ${host_sources})
list(FILTER cold_sources INCLUDE REGEX "/loader/(store|build|resolve|tasks|verify)/|/(.*_parser|verdicts|find_code|load|kernels|route|signature|variable_users)\\.cpp$")
set_source_files_properties(${cold_sources} api/tasks.cpp api/describe.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(oploader SHARED ${api_sources})
add_library(oploader::oploader ALIAS oploader)
target_link_libraries(oploader PRIVATE opl_host)
target_include_directories(oploader PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:include>)
# Threads keep plans and errors in it, so it must outlive them.
target_link_options(oploader PRIVATE LINKER:-z,nodelete)
oploader_export_only(oploader "opl_*")
oploader_ship(oploader lib EXPORT oploader)
# All that a plugin needs: the headers, and no library.
add_library(plugin INTERFACE)
target_include_directories(plugin INTERFACE $<INSTALL_INTERFACE:include>)
install(TARGETS plugin EXPORT oploader)
install(DIRECTORY include/ DESTINATION include)

add_executable(oploader-worker worker/main.cpp worker/opened_files.cpp)
target_link_libraries(oploader-worker PRIVATE opl_host)
oploader_ship(oploader-worker lib/oploader)
add_dependencies(oploader oploader-worker)
