# scripts/source-rpm makes the source RPM. A rebuild takes further options for CMake as
#   --define 'cmake_options -DNAME=VALUE...'

# The build needs gcc 12, and RHEL 9 has 11.
%if 0%{?rhel} == 9
%{!?gcc_toolset:%global gcc_toolset 14}
%endif
%{!?_vpath_builddir:%global _vpath_builddir build}

Name:           dapl
# OFA DAPL's packages have the same names, and a higher version.
Epoch:          1
Version:        0.2.0
Release:        1%{?dist}
Summary:        A uDAPL 2.0 stack
# Ours, and those of the libraries that are compiled in: CLI11, Boost, fmt and nlohmann/json.
License:        BSD-2-Clause AND BSD-3-Clause AND BSL-1.0 AND MIT
Source0:        dapl-%{version}.tar.gz

BuildRequires:  cmake >= 3.22
BuildRequires:  gawk
BuildRequires:  make
BuildRequires:  pkgconfig
%if 0%{?gcc_toolset}
BuildRequires:  gcc-toolset-%{gcc_toolset}-gcc-c++
BuildRequires:  gcc-toolset-%{gcc_toolset}-gcc-plugin-annobin
%else
BuildRequires:  gcc-c++ >= 12
%endif
BuildRequires:  libstdc++-static
BuildRequires:  boost-devel
BuildRequires:  cli11-devel
BuildRequires:  fmt-devel
BuildRequires:  json-devel
BuildRequires:  libfabric-devel
BuildRequires:  rdma-core-devel >= 35

# The bridge is a plug-in, which nothing links.
%global __provides_exclude_from ^%{_libdir}/libfabric/

%global this_release %{epoch}:%{version}-%{release}
# That release was one package. Each part obsoletes it, so that an upgrade brings them all.
%global unsplit_release dapl = 1:0.1.0

Obsoletes:      %{unsplit_release}

%description
uDAPL is the user-level RDMA interface of the DAT Collaborative. dapl replaces
OFA DAPL under unchanged programs, and its software device needs no RDMA
hardware.

This package has the libdat2 registry, the scm, cma and ucm providers,
dat.conf and the manual.

%package devel
Summary:        Development files for uDAPL
Requires:       dapl%{?_isa} = %{this_release}
Obsoletes:      %{unsplit_release}
# OFA DAPL's, which would hold its dapl-devel back. There is no static library.
Obsoletes:      dapl-static < 1:0

%description devel
The headers of DAT 2.0 and 1.2, a manual page for each call, and the files for
pkg-config and CMake.

%package utils
Summary:        Test and diagnosis programs for uDAPL
Requires:       dapl%{?_isa} = %{this_release}
Obsoletes:      %{unsplit_release}

%description utils
dapltest tests a provider and the path between two hosts. datinfo shows which
entries of dat.conf work, and why the others do not.

%package mpi-bridge
Summary:        A libfabric provider that runs MPI over uDAPL
Requires:       dapl%{?_isa} = %{this_release}
Obsoletes:      %{unsplit_release}

%description mpi-bridge
Open MPI, MPICH and Intel MPI run on any entry of dat.conf through this
libfabric provider. Its launcher, dapl-run, chooses the settings of each MPI.

%prep
%setup -q

%build
%{?gcc_toolset:. /opt/rh/gcc-toolset-%{gcc_toolset}/enable}
%set_build_flags
# Not the distribution's macros for CMake: the spec is also built where rpm has none.
cmake -S . -B %{_vpath_builddir} -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} -DCMAKE_INSTALL_SO_NO_EXE=OFF %{?cmake_options}
cmake --build %{_vpath_builddir} %{?_smp_mflags} --verbose

%install
DESTDIR=%{buildroot} cmake --install %{_vpath_builddir}
install -D -m 644 /dev/null %{buildroot}%{_sysconfdir}/rdma/dat.conf

%check
timeout 60 %{buildroot}%{_bindir}/dapltest -T L -D dapl-local -m 1 limit_ia

%files
%dir %{_datadir}/doc/dapl
%license %{_datadir}/doc/dapl/LICENSE
%doc %{_datadir}/doc/dapl/README.md
%doc %{_datadir}/doc/dapl/docs
%config(noreplace) %{_sysconfdir}/dat.conf
# Where the distributions' OFA DAPL has that file, and libdat2 also looks. An upgrade would move it away if no package
# had it any more.
%dir %{_sysconfdir}/rdma
%ghost %config(noreplace) %{_sysconfdir}/rdma/dat.conf
%{_libdir}/lib*.so.2*
# Programs that are not linked to it load it by this name.
%{_libdir}/libdat2.so
%{_datadir}/dapl

%files devel
%{_includedir}/dat
%{_includedir}/dat2
%dir %{_libdir}/cmake
%{_libdir}/cmake/dapl
%{_libdir}/libdapl*.so
%{_libdir}/libdat.so
%{_libdir}/pkgconfig/dat2.pc
%{_mandir}/man3/*.3*
%{_mandir}/man7/dat.7*

%files utils
%{_bindir}/dapltest
%{_bindir}/datinfo
%{_mandir}/man1/dapltest.1*
%{_mandir}/man1/datinfo.1*
%{_mandir}/man5/dat.conf.5*
%{_mandir}/man7/dapl-settings.7*

%files mpi-bridge
%{_bindir}/dapl-run
%{_libdir}/libfabric
%{_mandir}/man1/dapl-run.1*
%{_mandir}/man7/fi_dapl.7*

%changelog
* Thu Dec 31 2026 The dapl project <packages@dapl.invalid> - 1:0.2.0-1
- Split into dapl, dapl-devel, dapl-utils and dapl-mpi-bridge
