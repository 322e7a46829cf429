#include "datinfo/reasons.hpp"

namespace dapl::datinfo {

Reason reason_for(FailureCause failure_cause) {
  switch (failure_cause) {
    case FailureCause::no_file:
      return {"no_file", "No readable dat.conf",
              "Mend the file, correct or unset DAT_OVERRIDE, or write a file with: datinfo --conf > "
              "/etc/dat.conf"};
    case FailureCause::no_entry:
      return {"no_entry", "No such entry",
              "Correct the name, or add the entry. datinfo --conf prints one for each port."};
    case FailureCause::bad_line:
      return {"bad_line", "Damaged line", "Correct that line. datinfo --conf prints good ones."};
    case FailureCause::withheld:
      return {"withheld", "Not offered to programs",
              "Only a line with a version such as u2.0 and the mark \"default\" can be opened."};
    case FailureCause::version:
      return {"version", "Another API version", "Use an entry whose second field is u2.0."};
    case FailureCause::thread_safety:
      return {
          "thread_safety", "Another thread safety",
          "Most programs ask for nonthreadsafe. Add a line with that word; the providers are safe anyway."};
    case FailureCause::no_library:
      return {"no_library", "Library not found",
              "Correct the fifth field to libdaploscm.so.2, libdaplofa.so.2 or libdaploucm.so.2, or install "
              "that library."};
    case FailureCause::bad_library:
      return {"bad_library", "Library not loadable",
              "Install what the loader misses (ldd lists it), or name a DAT 2.0 provider for this machine."};
    case FailureCause::not_shipped:
      return {"not_shipped", "Provider not shipped",
              "Use scm or ucm in place of mcm. They take the same device strings; all nodes must change."};
    case FailureCause::bad_device_string:
      return {
          "bad_device_string", "Wrong device string",
          R"(scm takes "DEVICE PORT" or "soft INTERFACE", ucm "DEVICE PORT", and cma "INTERFACE 0". See datinfo --conf.)"};
    case FailureCause::bad_setting:
      return {"bad_setting", "A setting does not fit this machine",
              "Correct or unset that variable. datinfo --env lists them all."};
    case FailureCause::no_device:
      return {"no_device", "No such RDMA device or port",
              "If the hardware is fitted, load its kernel driver. The software device needs none.", true};
    case FailureCause::no_driver:
      return {
          "no_driver", "Device out of reach",
          "Install ibverbs-providers, load ib_uverbs and rdma_ucm, and give a container /dev/infiniband."};
    case FailureCause::port_down:
      return {
          "port_down", "Port down",
          "Check the cable, and that the interface is up. A port that stays at INIT needs a subnet manager."};
    case FailureCause::no_interface:
      return {"no_interface", "No such network interface or address",
              "Name one that this host has (ip address). On InfiniBand, ib0 needs the module ib_ipoib.",
              true};
    case FailureCause::no_address:
      return {"no_address", "Interface without an address",
              "Give it one: ip address add ADDRESS/LENGTH dev INTERFACE"};
    case FailureCause::not_rdma:
      return {"not_rdma", "Interface without an RDMA device",
              "cma needs an interface of an RDMA port. Use the software device on any other."};
    case FailureCause::permission:
      return {"permission", "No permission on the device",
              "Let this user read and write the files in /dev/infiniband, as rdma-core's udev rules do."};
    case FailureCause::locked_memory:
      return {
          "locked_memory", "Locked-memory limit too low",
          "Set memlock to unlimited in /etc/security/limits.conf, or LimitMEMLOCK=infinity for a service."};
    case FailureCause::shortage:
      return {"shortage", "Out of descriptors, threads or memory", "Raise the limit that the cause names."};
    case FailureCause::other:
      break;
  }
  return {"other", "Another cause", "For the provider's own log, run again with DAPL_DBG_TYPE=0xffff."};
}

}  // namespace dapl::datinfo
