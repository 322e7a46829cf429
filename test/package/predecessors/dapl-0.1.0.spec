# Stands in for release 0.1.0: its relations, and the files in the folder `staged`.
Name: dapl
Epoch: 1
Version: 0.1.0
Release: 1
Summary: A uDAPL 2.0 stack
License: BSD-2-Clause
Provides: dapl-devel = 1:0.1.0, dapl-utils = 1:0.1.0
Obsoletes: dapl-devel < 3, dapl-static < 3, dapl-utils < 3

%description

%install
cp -a %{staged}/. %{buildroot}

%files
%config(noreplace) /etc/dat.conf
/usr/*/*
