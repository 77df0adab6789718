#include "solve/probes.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/comm.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

Probe parse_probe(const std::string& argument) {
  Probe probe{argument, cli::numbers_in(argument, ',')};
  if (probe.coordinates.size() < 2 || probe.coordinates.size() > 3) {
    refuse("--probe '{}': write two or three numbers with commas between, such as 0.5,0,-1",
           argument);
  }
  return probe;
}

/// Such as "x from 0 to 1, y from 0 to 2".
std::string describe_extent(const Mesh& mesh) {
  std::string text;
  const std::span<const double> coordinates = mesh.coordinates();
  for (int axis = 0; axis < mesh.dimension(); ++axis) {
    double least = INFINITY;
    double greatest = -least;
    for (std::size_t i = axis; i < coordinates.size(); i += mesh.dimension()) {
      least = std::min(least, coordinates[i]);
      greatest = std::max(greatest, coordinates[i]);
    }
    least = mesh.comm().min(least);
    greatest = mesh.comm().max(greatest);
    text +=
        fmt::format("{}{} from {:g} to {:g}", axis > 0 ? ", " : "", "xyz"[axis], least, greatest);
  }
  return text;
}

}  // namespace

std::vector<Probe> parse_probes(const std::vector<std::string>& arguments) {
  std::vector<Probe> probes(arguments.size());
  std::ranges::transform(arguments, probes.begin(), parse_probe);
  return probes;
}

std::vector<Probe> locate_probes(std::vector<Probe> probes, const Mesh& mesh) {
  if (probes.empty()) return probes;
  const Locator locator(mesh, 0.05);
  for (Probe& probe : probes) {
    Position point{};
    std::ranges::copy(probe.coordinates, point.begin());
    if (std::ssize(probe.coordinates) < mesh.dimension() ||
        (mesh.dimension() == 2 && point[2] != 0)) {
      refuse("--probe '{}': the mesh has {} dimensions", probe.argument, mesh.dimension());
    }
    // The rank with the nearest element decides: another may hold a thicker one behind it.
    const Comm& comm = mesh.comm();
    const std::optional<Location> nearest = locator.nearest(point);
    const double distance = comm.min(nearest ? nearest->distance : INFINITY);
    const std::optional<Location> found =
        nearest && nearest->distance == distance ? locator.find(point) : std::nullopt;
    const int owner = static_cast<int>(comm.min(found ? comm.rank() : comm.size()));
    if (owner == comm.size()) {
      refuse("--probe '{}': the point is {:.3g} outside the mesh, which has {}", probe.argument,
             distance, describe_extent(mesh));
    }
    if (owner == comm.rank()) probe.location = found;
  }
  return probes;
}

}  // namespace kiln::solve
