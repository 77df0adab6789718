#pragma once
#include <string>

#include "cli/command.hpp"
#include "transport/convergence.hpp"

namespace kiln::transport {

/// The command line of `kiln transport`. An empty text is an option that was not given.
struct Options {
  std::string zones = "16,16,16";
  std::string groups;
  std::string quad;
  int legendre = 4;
  std::string sigt;
  std::string sigs;
  std::string materials;
  std::string niter;
  std::string tolerance;
  std::string procs = "1,1,1";
  std::string pmethod = "sweep";
  int dset = 8;
  int gset = 2;
  std::string zset = "1,1,1";
  std::string layout;
  std::string rhs = "kernels";
  std::string tuning;
  std::string arch;
  std::string device;
  std::string name = "kripke";
  std::string output;
  bool json = false;

  void declare(cli::Command& command);

  // Each of these throws, naming the option, at bad input.
  [[nodiscard]] std::string device_name() const;
  [[nodiscard]] Problem problem() const;
  [[nodiscard]] Method method(const Problem& problem, const Device& device, const Comm& comm) const;
  [[nodiscard]] Goal goal() const;
};

}  // namespace kiln::transport
