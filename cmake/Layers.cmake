# No target has the top of the tree on its include path. Each sees its own folder and those of the targets that it links,
# so an include that goes upward or sideways does not compile.

# Lets `target` include the present folder's headers, or those of a subfolder, by their path from the top of the tree.
# `scope` is that of target_include_directories.
function(dapl_include_own_folder target scope)
  cmake_path(APPEND CMAKE_CURRENT_SOURCE_DIR ${ARGN} OUTPUT_VARIABLE source)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${source})
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${source} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# dapl_layer(<target> <STATIC|OBJECT|INTERFACE> [SOURCES <file>...] [ON <lower layer or library>...])
#
# The present folder as one layer, which is compiled as one unit.
function(dapl_layer target type)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;ON")
  add_library(${target} ${type} ${arg_SOURCES})
  set(scope PUBLIC)
  if(type STREQUAL INTERFACE)
    set(scope INTERFACE)
  endif()
  dapl_include_own_folder(${target} ${scope})
  target_link_libraries(${target} ${scope} ${arg_ON})
  set_target_properties(${target} PROPERTIES DAPL_IS_LAYER ON)
endfunction()
