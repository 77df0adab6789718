#include "solve/probes.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/comm.hpp"
#include "solve/data.hpp"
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

/// The least and the greatest x, y and z of the nodes. Collective.
std::array<Position, 2> bounds_of(const Mesh& mesh) {
  Position least{INFINITY, INFINITY, INFINITY};
  Position greatest{-INFINITY, -INFINITY, -INFINITY};
  for (std::size_t first = 0; first < mesh.coordinates().size(); first += mesh.dimension()) {
    Position place{};
    std::copy_n(&mesh.coordinates()[first], mesh.dimension(), place.begin());
    place = mesh.plane().to_space(place);
    for (int axis = 0; axis < 3; ++axis) {
      least[axis] = std::min(least[axis], place[axis]);
      greatest[axis] = std::max(greatest[axis], place[axis]);
    }
  }
  mesh.comm().reduce(least, Comm::Op::min);
  mesh.comm().reduce(greatest, Comm::Op::max);
  return {least, greatest};
}

/// Such as "x from 0 to 1, y from 0 to 2".
std::string describe_extent(const Mesh& mesh) {
  const auto [least, greatest] = bounds_of(mesh);
  std::string text;
  for (int axis = 0; axis < (spans_space(mesh) ? 3 : 2); ++axis) {
    text += fmt::format("{}{} from {:g} to {:g}", axis > 0 ? ", " : "", "xyz"[axis], least[axis],
                        greatest[axis]);
  }
  return text;
}

/// On a flat mesh, a probe may leave out a z that follows from x and y. Collective.
Position point_of(const Probe& probe, const Mesh& mesh) {
  const Plane& plane = mesh.plane();
  Position point = plane.origin;
  std::ranges::copy(probe.coordinates, point.begin());
  if (probe.coordinates.size() == 2) {
    if (mesh.dimension() == 3) refuse("--probe '{}': the mesh has 3 dimensions", probe.argument);
    const Position normal = Plane{{}, plane.axes}.to_space({0, 0, 1});
    if (std::abs(normal[2]) < 1e-3) {
      refuse("--probe '{}': write X,Y,Z, as the mesh's plane is upright", probe.argument);
    }
    point[2] -= plane.from_space(point)[2] / normal[2];
    return point;
  }
  if (mesh.dimension() == 3) return point;
  // A point in a tilted plane can only be typed to some digits.
  const auto [least, greatest] = bounds_of(mesh);
  const double size =
      std::hypot(greatest[0] - least[0], greatest[1] - least[1], greatest[2] - least[2]);
  const double height = std::abs(plane.from_space(point)[2]);
  if (height > 1e-3 * size) {
    refuse(
        "--probe '{}': the mesh has 2 dimensions, and the point is {:.3g} off its plane; it has {}",
        probe.argument, height, describe_extent(mesh));
  }
  return point;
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
    const Position point = point_of(probe, mesh);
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
