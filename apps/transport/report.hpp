#pragma once
#include <map>
#include <string>
#include <vector>

#include "transport/options.hpp"

namespace kiln::transport {

struct Report {
  std::string device;
  int ranks = 1;
  std::string layout;
  std::vector<double> particle_counts;  ///< The latest, at each sweep.
  Result result;
  std::map<std::string, Timers::Total> timers;

  /// The last iteration's change of the count, as a share of it.
  [[nodiscard]] double change() const;
};

// The text has the lines that scripts written for Kripke look for.
void print_heading(const Options& options, const Problem& problem, const Report& report);
void print_iteration(const Report& report);
void print_ending(const Problem& problem, const Report& report);

void print_json(const Options& options, const Problem& problem, const Report& report);

/// Writes `flux`, which is as `Solver::scalar_flux` gives it, and its sum over the groups.
void write_flux(const std::string& path, const Problem& problem, const std::vector<double>& flux);

}  // namespace kiln::transport
