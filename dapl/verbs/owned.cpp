#include "dapl/verbs/owned.hpp"

#include <sys/resource.h>

namespace dapl::verbs {

OwnedChannel create_channel(ibv_context* context) {
  OwnedChannel channel(ibv_create_comp_channel(context));
  if (!channel) throw os_error("create a completion channel");
  return channel;
}

OwnedPd create_domain(ibv_context* context) {
  OwnedPd domain(ibv_alloc_pd(context));
  if (!domain) throw os_error("create a protection domain", errno, DAT_RESOURCE_PROTECTION_DOMAIN);
  return domain;
}

Error pinning_error(std::string_view action, int error, DAT_RETURN_SUBTYPE resource) {
  rlimit limit{};
  const bool limited = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  // With a limit of 0, the kernel says that it is not permitted. Drivers give ENOMEM for their own limits
  // too.
  if (!limited || (error != ENOMEM && error != EPERM)) return os_error(action, error, resource);
  constexpr rlim_t kibibyte = 1024;
  return {failure(DAT_INSUFFICIENT_RESOURCES, resource),
          text("cannot {}: perhaps too little memory may be locked (ulimit -l is {} KiB)", action,
               limit.rlim_cur / kibibyte),
          FailureCause::locked_memory};
}

}  // namespace dapl::verbs
