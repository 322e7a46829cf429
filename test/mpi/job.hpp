#pragma once

// The program in check/ under a real MPI, started by the installed dapl-run.

#include "test/support/network_namespace.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {

enum class Mpi { open_mpi_4, open_mpi_5, mpich };

class Job {
 public:
  struct Plan {
    Mpi mpi;
    std::string options;  ///< Of dapl-run.
    int ranks;
    std::string scenario{};
  };

  explicit Job(const Plan& plan);
  /// With that many slots on each host. The first host's are filled first.
  Job(const Plan& plan, const TwoHosts& hosts, int slots);

  [[nodiscard]] Process start() const { return Process(command_, environment); }
  /// Returns the exit status.
  int run();
  /// Runs it. Every rank must pass, and must have had a connection of ours.
  void require_pass();
  /// Runs it. It must fail, and no rank may be left.
  void require_failure();

  /// What the launcher and all ranks have written.
  [[nodiscard]] std::string output() const;
  /// Adds up every "`name` = NUMBER" that a rank has written.
  [[nodiscard]] std::uint64_t sum_of(const std::string& rank, const std::string& name) const;
  /// The bytes that have reached a rank by sends and reads, as its endpoints have counted them.
  [[nodiscard]] std::uint64_t bytes_carried_to(const std::string& rank) const;
  /// "0", "1" and so on.
  [[nodiscard]] std::vector<std::string> ranks() const;

  Environment environment = path_only();

 private:
  Job(const Plan& plan, const std::string& placement);
  [[nodiscard]] std::string report(const std::string& rank) const;

  TemporaryFolder folder_;
  int ranks_;
  Arguments command_;
  std::string transcript_;
};

}  // namespace dapl::test
