# Each layer may include the layers below it, and no other. See cmake/Layers.cmake.

function(add_layer_test target)
  list(JOIN ARGN " " visible)
  dapl_add_test(layers.${target} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check "${visible}" ${CMAKE_CXX_COMPILER}
    "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
endfunction()

set(common common/util common/sys)
add_layer_test(dapl_util common/util)
add_layer_test(dapl_sys ${common})
add_layer_test(dapl_status ${common} dapl/status)
set(device ${common} dapl/status dapl/device)
add_layer_test(dapl_verbs ${device} dapl/verbs)
add_layer_test(dapl_soft ${device} dapl/soft)
add_layer_test(dapl_cm ${device} dapl/cm)
add_layer_test(dapl_hca ${device} dapl/cm dapl/hca)
add_layer_test(dapl_core ${device} dapl/cm dapl/hca dapl/core)
add_layer_test(dapl_api ${device} dapl/cm dapl/hca dapl/core dapl/api)
