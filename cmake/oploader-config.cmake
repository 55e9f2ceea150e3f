include(${CMAKE_CURRENT_LIST_DIR}/oploader-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/oploader-bundle.cmake)
