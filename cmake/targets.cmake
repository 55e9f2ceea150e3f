# The build tree holds a package with the installed layout, since files find each other by relative paths.
set(OPLOADER_PACKAGE ${PROJECT_BINARY_DIR}/package/oploader)

add_library(opl_options INTERFACE)
target_compile_options(opl_options INTERFACE -Wall -Wextra $<$<BOOL:${OPLOADER_WERROR}>:-Werror> -ffunction-sections
                                             -fdata-sections -fvisibility=hidden
                                             $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>)
target_compile_definitions(opl_options INTERFACE OPL_VERSION="${PROJECT_VERSION}")
target_include_directories(opl_options INTERFACE ${PROJECT_SOURCE_DIR}/loader/include)
target_link_options(opl_options INTERFACE LINKER:--gc-sections LINKER:--as-needed LINKER:-O1)

# Puts a binary in `folder` of the package, both built and installed.
function(oploader_ship target folder)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OPLOADER_PACKAGE}/${folder}
                                             RUNTIME_OUTPUT_DIRECTORY ${OPLOADER_PACKAGE}/${folder})
  install(TARGETS ${target} ${ARGN} LIBRARY DESTINATION ${folder} RUNTIME DESTINATION ${folder})
endfunction()

# Lets a binary find the host library at a relative path.
function(oploader_link_host target path)
  target_link_libraries(${target} PRIVATE oploader)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${path} BUILD_WITH_INSTALL_RPATH ON)
  # A DT_RUNPATH would hide the program's own DT_RPATH, by which conda's Python finds its newer libstdc++. The system's
  # would be loaded in its place, and whatever needs the newer one could then not be imported.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()

# Ships files or folders under share/oploader. The build tree links to them, so edits show at once.
function(oploader_ship_data)
  file(MAKE_DIRECTORY ${OPLOADER_PACKAGE}/share/oploader)
  foreach(name ${ARGN})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${OPLOADER_PACKAGE}/share/oploader/${name} SYMBOLIC)
    if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${name})
      install(DIRECTORY ${name} DESTINATION share/oploader)
    else()
      install(FILES ${name} DESTINATION share/oploader)
    endif()
  endforeach()
endfunction()

# Exports only the symbols that match, whatever the templates and static libraries inside would like.
function(oploader_export_only target pattern)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
endfunction()

# Writes `output`, a list of {"name", "text"} initialisers for files whose paths are relative to `base`.
function(oploader_embed target output base)
  set(content "")
  foreach(name ${ARGN})
    file(READ ${base}/${name} text)
    string(APPEND content "{\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${base}/${name})
  endforeach()
  set(path ${CMAKE_CURRENT_BINARY_DIR}/embedded/${output})
  file(WRITE ${path}.new "${content}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
