# Stands in for the RPMs of OFA DAPL, which Debian has not: their names, and a file or two of each.
Name: dapl
Version: 2.1.10
Release: 1
Summary: A stand-in
License: BSD-2-Clause
Provides: libdat2.so.2()(64bit)

%description

%package devel
Summary: A stand-in
Requires: dapl = %{version}-%{release}

%description devel

%package static
Summary: A stand-in
Requires: dapl-devel = %{version}-%{release}

%description static

%package utils
Summary: A stand-in
Requires: dapl = %{version}-%{release}

%description utils

%install
for file in /etc/rdma/dat.conf /usr/bin/dapltest /usr/include/dat2/udat.h %{_libdir}/libdat2.so.2.0.0 \
  %{_libdir}/libdat2.so %{_libdir}/libdat2.a; do
  echo "# $file" | install -D -m 644 /dev/stdin %{buildroot}$file
done

%files
%config(noreplace) /etc/rdma/dat.conf
%{_libdir}/libdat2.so.2.0.0

%files devel
/usr/include/dat2
%{_libdir}/libdat2.so

%files static
%{_libdir}/libdat2.a

%files utils
/usr/bin/dapltest
