// A program that loads libdat2 as MPI libraries do, and unloads it with an IA still open and listening. It
// prints the qualifier and, on ucm, the QPN, and exits on SIGUSR1.
//
//   plugin_host LIBDAT2 ENTRY

#include <dat2/udat.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "plugin_host: expected %s\n", what);
  std::exit(EXIT_FAILURE);
}

int count_descriptors_that_survive_exec() {
  constexpr int more_than_are_open = 1024;
  int count = 0;
  for (int fd = 0; fd < more_than_are_open; ++fd) count += fcntl(fd, F_GETFD) == 0 ? 1 : 0;
  return count;
}

}  // namespace

#define DAT(function) reinterpret_cast<decltype(&dat_##function)>(dlsym(registry, "dat_" #function))

int main(int argc, char** argv) {
  sigset_t time_to_exit{};
  sigaddset(&time_to_exit, SIGUSR1);
  sigprocmask(SIG_BLOCK, &time_to_exit, nullptr);
  const int inheritable = count_descriptors_that_survive_exec();

  void* registry = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : nullptr;
  require(registry != nullptr, "a library to load, and an entry");
  DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
  DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
  DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
  DAT_CONN_QUAL qualifier = 0;
  require(DAT(ia_openv)(argv[2], 8, &evd, &ia, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_THREADSAFE) ==
                  DAT_SUCCESS &&
              DAT(evd_create)(ia, 1, DAT_HANDLE_NULL, DAT_EVD_CR_FLAG, &evd) == DAT_SUCCESS &&
              DAT(psp_create_any)(ia, &qualifier, evd, DAT_PSP_CONSUMER_FLAG, &psp) == DAT_SUCCESS,
          "to listen");
  DAT_IA_ATTR attributes{};
  require(DAT(ia_query)(ia, nullptr, DAT_IA_FIELD_ALL, &attributes, 0, nullptr) == DAT_SUCCESS, "an address");
  const auto* address = reinterpret_cast<const sockaddr_in6*>(attributes.ia_address_ptr);
  const unsigned qpn = address->sin6_family == AF_INET6 ? ntohl(address->sin6_flowinfo) : 0;
  // Only a new process shows what rdma-core opens on its first use.
  require(count_descriptors_that_survive_exec() == inheritable, "every new descriptor to close on exec");
  require(dlclose(registry) == 0, "dlclose to succeed");

  std::printf("qualifier %llu %u\n", static_cast<unsigned long long>(qualifier), qpn);
  std::fflush(stdout);
  int number = 0;
  sigwait(&time_to_exit, &number);
}
