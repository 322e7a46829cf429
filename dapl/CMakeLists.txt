# The layers of a provider, from the bottom. They are object libraries, because nothing inside a provider refers to
# the entry points that it exports.
foreach(layer status device verbs soft cm hca core api)
  add_subdirectory(${layer})
endforeach()
dapl_optimise_as_a_whole(dapl_verbs dapl_soft dapl_cm dapl_hca dapl_core dapl_api)

# Makes `target` a provider library: all the layers above the devices, and those named.
function(dapl_provider target)
  dapl_include_own_folder(${target} PRIVATE)
  target_link_libraries(${target} PRIVATE dapl_api dapl_core dapl_hca dapl_cm ${ARGN})
  dapl_shared_library(${target} exports.map)
  dapl_optimise_as_a_whole(${target})
endfunction()
