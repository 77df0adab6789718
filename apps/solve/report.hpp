#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "solve/solution.hpp"

namespace kiln::solve {

struct ProbeValue {
  std::vector<double> position;
  double u = 0;
};

struct Report {
  std::string device;
  int ranks = 1;
  int order = 0;
  std::int64_t elements = 0;
  std::int64_t dofs = 0;
  double volume = 0;
  SolveResult result;
  double least = 0;
  double greatest = 0;
  std::optional<double> l2_error;
  std::optional<double> imbalance;
  std::vector<Flux> fluxes;
  double flux_error = 0;
  std::vector<ProbeValue> probes;
  std::vector<std::array<std::string, 2>> periodic;  ///< As `Joins::pairs`.
  double setup_seconds = 0;
  double solve_seconds = 0;
  double seconds = 0;
  std::size_t peak_device_bytes = 0;
};

[[nodiscard]] double relative_residual(const SolveResult& state);

/// All of the report but the times.
[[nodiscard]] Report measure(const Problem& problem, const System& system,
                             const Solution& solution);

void print_json(const Report& report);
void print_text(const Report& report);

}  // namespace kiln::solve
