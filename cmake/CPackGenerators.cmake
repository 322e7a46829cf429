# cpack reads this for each generator, before it stages the install.

if(CPACK_GENERATOR MATCHES "^(DEB|RPM)$")
  message(FATAL_ERROR "cpack without -G makes the Debian packages, and scripts/source-rpm the source RPM.")
elseif(CPACK_GENERATOR STREQUAL External)
  find_program(debhelper dh)
  if(NOT debhelper)
    message(FATAL_ERROR "The Debian packages need debhelper. For RPMs, run scripts/source-rpm.")
  endif()
  if(NOT CPACK_DAPL_LIBDIR STREQUAL "lib/${CPACK_DAPL_MULTIARCH}")
    message(FATAL_ERROR "The Debian packages need a build with -DCMAKE_INSTALL_LIBDIR=lib/${CPACK_DAPL_MULTIARCH}, "
      "and this one has ${CPACK_DAPL_LIBDIR}.")
  endif()
  # Whatever prefix the build has.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
endif()
