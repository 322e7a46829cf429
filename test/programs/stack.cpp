#include "test/programs/stack.hpp"

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

/// The programs exit with 0 after most failures, and dapltest goes on to print its usual last lines.
constexpr const char* signs_of_failure[] = {"Error",
                                            "ERR",
                                            " error",
                                            "FAIL",
                                            "Failed",
                                            "failed",
                                            "Expected ",
                                            "mismatch",
                                            "MISMATCH",
                                            "Warning:",
                                            "bad connection event",
                                            "bad disconnect event",
                                            "Could not open",
                                            "Cannot connect",
                                            "cannot "};

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(text("{} is not set; run this through ctest", name));
  return value;
}

std::filesystem::path library_folder(std::string_view whose) {
  if (whose == "ours") return paths::prefix().lib;
  if (whose == "reference") return paths::reference().lib;
  throw std::runtime_error(text("{} is neither ours nor reference", whose));
}

const char* library_for(const std::string& entry) {
  if (entry == "ucm") return "libdaploucm.so.2";
  return entry == "cma" ? "libdaplofa.so.2" : "libdaploscm.so.2";
}

}  // namespace

Stack::Stack() : Stack(required_variable("TEST_REGISTRY"), required_variable("TEST_PROVIDER")) {}

Stack::Stack(std::string_view registry, std::string_view provider)
    : entry_(required_variable("TEST_ENTRY")),
      registry_(library_folder(registry) / "libdat2.so.2"),
      provider_(library_folder(provider) / library_for(entry_)),
      environment_{{"LD_LIBRARY_PATH", registry_.parent_path()},
                   {"LD_DEBUG", "files"},
                   {"LD_DEBUG_OUTPUT", folder_.path() / "loader"}} {
  if (entry_ == "dapl-local") return;  // The install's own dat.conf has it.
  // The programs hand over only the LID and the QPN, so they need InfiniBand.
  if (entry_ == "ucm")
    environment_.insert({{"LD_PRELOAD", paths::adapter_profile()}, {"DAPL_TEST_PROFILE", "mlx5"}});

  std::string conf = read_file(paths::guest_conf());
  if (provider_.parent_path() != registry_.parent_path()) {
    const std::string name = provider_.filename();
    conf.replace(conf.find(name), name.size(), text("\"{}\"", provider_.string()));
  }
  environment_["DAT_OVERRIDE"] = folder_.write("dat.conf", conf);
}

bool Stack::has_counters() const { return provider_.parent_path() == library_folder("ours"); }

std::unique_ptr<Process> Stack::start(const std::string& command_line) const {
  Arguments arguments = words(command_line);
  arguments.front() = paths::reference().bin / arguments.front();
  return std::make_unique<Process>(words("stdbuf -oL") + arguments, environment_);
}

std::set<std::filesystem::path> Stack::libraries_loaded_by(const Process& program) const {
  constexpr std::string_view marker = "calling init: ";
  std::set<std::filesystem::path> libraries;
  std::istringstream log(read_file(folder_.path() / text("loader.{}", program.pid())));
  for (std::string line; std::getline(log, line);) {
    const auto at = line.find(marker);
    if (at == std::string::npos) continue;
    const std::filesystem::path library = line.substr(at + marker.size());
    const std::string name = library.filename();
    if (name.starts_with("libdat") || name.starts_with("libdapl")) libraries.insert(canonical(library));
  }
  return libraries;
}

void Stack::require_pass(Process& program, std::initializer_list<std::string_view> wanted) const {
  const Outcome outcome = program.wait();
  const std::string output = outcome.out + outcome.err;

  std::vector<std::string> faults;
  if (outcome.status != 0) faults.push_back(text("status {}", outcome.status));
  for (const auto part : wanted) {
    if (output.find(part) == std::string::npos) faults.push_back(text("lacks '{}'", part));
  }
  for (const char* sign : signs_of_failure) {
    if (output.find(sign) != std::string::npos) faults.push_back(text("has '{}'", sign));
  }
  INFO(program.transcript());
  CAPTURE(faults);
  REQUIRE(faults.empty());
  REQUIRE(libraries_loaded_by(program) == std::set{canonical(registry_), canonical(provider_)});
}

Stacks each_pair_of_stacks() {
  if (required_variable("TEST_ENTRY") != "ucm") return {};
  const auto [server, client] = GENERATE(
      table<std::string, std::string>({{"ours", "ours"}, {"ours", "reference"}, {"reference", "ours"}}));
  return {Stack(server, server), Stack(client, client)};
}

}  // namespace dapl::test
