#pragma once

#include <initializer_list>
#include <string>

#include "test/support/network_namespace.hpp"

namespace dapl::test {

/// Runs each of `commands`, which must succeed, as the arguments of `ip`.
void ip(std::initializer_list<std::string> commands);
/// `name` is relative to net.ipv4.
void set_sysctl(const std::string& name, const std::string& value);

/// An interface that is up and has `address`, such as "198.18.1.1/24". Its veth peer is `name`-peer.
void add_interface(const std::string& name, const std::string& address);
/// A bridge with one container on it.
void add_container_bridge(const std::string& name, const std::string& address);
void add_address(const std::string& interface, const std::string& address);
void unplug(const std::string& name);

/// A namespace of its own for the calling thread.
struct Host {
  NetworkNamespace network;
  InNamespace entered{network};
};

}  // namespace dapl::test
