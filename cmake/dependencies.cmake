# Each library is used as headers only, so that none of its symbols can leave ours. It comes from the system (or
# CMAKE_PREFIX_PATH), and otherwise from a pinned release.
include(FetchContent)

# FetchContent would fail with pages of its own.
function(oploader_require_github header url)
  execute_process(COMMAND git ls-remote ${url} HEAD TIMEOUT 30 RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    # The leading space keeps CMake from wrapping the line.
    message(FATAL_ERROR " ${header} is missing and GitHub cannot be reached; run `apt-get install nlohmann-json3-dev "
                        "libxxhash-dev libspdlog-dev libcli11-dev` or `conda install -c conda-forge nlohmann_json xxhash "
                        "spdlog cli11`")
  endif()
endfunction()

function(oploader_header_library name header repository tag folder)
  find_path(${name}_INCLUDE_DIR ${header} PATHS $ENV{CONDA_PREFIX}/include)
  set(found ${${name}_INCLUDE_DIR})
  if(NOT found)
    message(STATUS "${header} is not installed; fetching ${repository} ${tag}")
    set(url https://github.com/${repository}.git)
    string(TOUPPER ${name} upper)
    if(NOT FETCHCONTENT_SOURCE_DIR_${upper} AND NOT EXISTS ${FETCHCONTENT_BASE_DIR}/${name}-src/${folder}/${header})
      oploader_require_github(${header} ${url})
    endif()
    FetchContent_Declare(${name} GIT_REPOSITORY ${url} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(${name})
    set(found ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${found})
endfunction()

oploader_header_library(json nlohmann/json.hpp nlohmann/json v3.11.3 single_include)
oploader_header_library(xxhash xxhash.h Cyan4973/xxHash v0.8.2 .)
oploader_header_library(spdlog spdlog/spdlog.h gabime/spdlog v1.14.1 include)
oploader_header_library(cli11 CLI/CLI.hpp CLIUtils/CLI11 v2.4.2 include)
# Distributions build spdlog against a separate fmt.
target_compile_definitions(deps::spdlog INTERFACE FMT_HEADER_ONLY)
