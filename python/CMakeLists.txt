find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# From Python 3.12 on, one module serves every later release.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE opl_options ${CMAKE_DL_LIBS})
oploader_link_host(_core lib)
oploader_export_only(_core PyInit__core)
oploader_ship(_core .)

# With these links, PYTHONPATH=<build>/package gives the package without installing it.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/oploader oploader/*.py oploader/*.pyi
     oploader/_frameworks)
foreach(name ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/oploader/${name} ${OPLOADER_PACKAGE}/${name} SYMBOLIC)
endforeach()
