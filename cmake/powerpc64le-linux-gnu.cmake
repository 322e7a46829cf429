# A toolchain file: cross-compiles for little-endian POWER with Debian's packages, installed through multiarch or
# unpacked in CMAKE_SYSROOT. See docs/install.md.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ppc64le)
set(CMAKE_C_COMPILER powerpc64le-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER powerpc64le-linux-gnu-g++)

# A trial compile shares the environment, but may not know the sysroot.
get_property(in_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT in_trial)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
  set(ENV{PKG_CONFIG_LIBDIR}
    ${CMAKE_SYSROOT}/usr/lib/powerpc64le-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
endif()
