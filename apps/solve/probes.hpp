#pragma once
#include <string>
#include <vector>

#include "kiln/locate.hpp"

namespace kiln::solve {

/// A point at which to report u.
struct Probe {
  std::string argument;
  std::vector<double> coordinates;
  std::optional<Location> location;  ///< On one rank, once `locate_probes` has run.
};

/// Reads the X,Y[,Z] arguments of --probe.
[[nodiscard]] std::vector<Probe> parse_probes(const std::vector<std::string>& arguments);

/// Throws for a point that is outside the mesh.
[[nodiscard]] std::vector<Probe> locate_probes(std::vector<Probe> probes, const Mesh& mesh);

}  // namespace kiln::solve
