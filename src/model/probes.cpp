#include "model/probes.hpp"

#include <algorithm>
#include <cmath>

#include "model/data.hpp"

namespace kiln::model {
namespace {

/// The least and the greatest x, y and z of the nodes. Collective.
std::array<Position, 2> bounds_of(const Mesh& mesh) {
  Position least{INFINITY, INFINITY, INFINITY};
  Position greatest{-INFINITY, -INFINITY, -INFINITY};
  for (std::size_t first = 0; first < mesh.coordinates().size(); first += mesh.space_dimension()) {
    Position place = mesh.offset();
    std::copy_n(&mesh.coordinates()[first], mesh.space_dimension(), place.begin());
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
  for (int axis = 0; axis < axes_shown(mesh); ++axis) {
    text += fmt::format("{}{} from {:g} to {:g}", axis > 0 ? ", " : "", "xyz"[axis], least[axis],
                        greatest[axis]);
  }
  return text;
}

/// A probe may leave out the last coordinates, if all of the mesh has the same. Collective.
Position point_of(const std::vector<double>& given, const std::string& name, const Mesh& mesh) {
  const int flat = mesh.space_dimension();
  if (given.empty() || given.size() > 3 ||
      !std::ranges::all_of(given, [](double x) { return std::isfinite(x); })) {
    refuse("{}: write up to three numbers with commas between, such as 0.5,0,-1", name);
  }
  if (std::ssize(given) < flat) {
    refuse(
        "{}: the mesh's points have {} coordinates, so write as many numbers with commas between",
        name, flat);
  }
  Position point = mesh.offset();
  std::ranges::copy(given, point.begin());
  if (std::ssize(given) == flat) return point;
  const auto [least, greatest] = bounds_of(mesh);
  const double size =
      std::hypot(greatest[0] - least[0], greatest[1] - least[1], greatest[2] - least[2]);
  const double height =
      std::hypot(point[2] - mesh.offset()[2], flat == 1 ? point[1] - mesh.offset()[1] : 0);
  if (height > 1e-3 * size) {
    refuse("{}: the mesh has {}, and the point is {:.3g} off its {}; it has {}", name,
           flat == 1 ? "one dimension" : "2 dimensions", height, flat == 1 ? "line" : "plane",
           describe_extent(mesh));
  }
  return point;
}

}  // namespace

std::vector<std::optional<Location>> locate_probes(const std::vector<std::vector<double>>& points,
                                                   const Mesh& mesh) {
  std::vector<std::optional<Location>> places;
  if (points.empty()) return places;
  const Locator locator(mesh, 0.05);
  for (const std::vector<double>& given : points) {
    std::string text;
    for (const double x : given) text += fmt::format("{}{}", text.empty() ? "" : ",", x);
    const std::string name = fmt::format("--probe '{}'", text);
    const Position point = point_of(given, name, mesh);
    // The rank with the nearest element decides: another may hold a thicker one behind it.
    const Comm& comm = mesh.comm();
    const std::optional<Location> nearest = locator.nearest(point);
    const double distance = comm.min(nearest ? nearest->distance : INFINITY);
    const std::optional<Location> found =
        nearest && nearest->distance == distance ? locator.find(point) : std::nullopt;
    const int owner = static_cast<int>(comm.min(found ? comm.rank() : comm.size()));
    if (owner == comm.size()) {
      refuse("{}: the point is {:.3g} outside the mesh, which has {}", name, distance,
             describe_extent(mesh));
    }
    places.push_back(owner == comm.rank() ? found : std::nullopt);
  }
  return places;
}

std::vector<double> read_probes(const std::vector<std::optional<Location>>& places,
                                const fe::Function& u) {
  std::vector<double> values;
  if (places.empty()) return values;
  const Mesh& mesh = u.space().mesh();
  const fem::Sampler sampler(fem::MeshDomain::of(mesh), fe::Expr(u).entries());
  for (const std::optional<Location>& at : places) {
    values.push_back(
        at ? sampler.values({mesh.shape(at->element), mesh.dimension(), 0, {at->element}},
                            {&at->reference, 1})[0]
           : 0);
  }
  mesh.comm().reduce(values);
  return values;
}

}  // namespace kiln::model
