#include "flow/plate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kiln/vtu.hpp"

namespace kiln::flow {
namespace {

constexpr double lead_in = 0.25;
constexpr double element_width = 0.1;
constexpr std::array<double, unknowns> free_stream{0, 1, 0, 0, 0};

/// Where the `index`th plane of vertices lies along `axis`. Planes crowd towards the leading edge,
/// and towards the wall on the scale of the boundary layer.
double vertex_plane(const Plate& plate, int axis, std::int64_t index) {
  const auto count = static_cast<double>(plate.elements[axis]);
  const auto at = static_cast<double>(index);
  if (axis == 2) return at * element_width;
  if (axis == 1) {
    const double layer = 1 / std::sqrt(plate.reynolds), height = std::max(0.25, 20 * layer);
    return 0.6 * layer * std::expm1(at / count * std::log1p(height / (0.6 * layer)));
  }
  const double ahead = std::ceil(count / 6);
  return at < ahead ? -lead_in * std::pow(1 - at / ahead, 3)
                    : std::pow((at - ahead) / (count - ahead), 2);
}

std::size_t nearest(const std::vector<double>& planes, double value) {
  const auto above = std::lower_bound(planes.begin() + 1, planes.end() - 1, value);
  return above - planes.begin() - (value - above[-1] < *above - value ? 1 : 0);
}

}  // namespace

std::string Plate::mesh() const {
  return fmt::format("{}x{}x{}", elements[0], elements[1], elements[2]);
}

Lattice::Lattice(const Plate& plate) : order(plate.order) {
  const std::vector<double> nodes = Quadrature::lobatto(order + 1).points;
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t e = 0; e < plate.elements[axis]; ++e) {
      const double low = vertex_plane(plate, axis, e), high = vertex_plane(plate, axis, e + 1);
      for (int i = 0; i < order; ++i)
        planes[axis].push_back(std::lerp(low, high, (1 + nodes[i]) / 2));
    }
    planes[axis].push_back(vertex_plane(plate, axis, plate.elements[axis]));
  }
}

Mesh plate_mesh(const Plate& plate, const Comm& comm) {
  const auto grade = [&](Position position) {
    for (int axis = 0; axis < 3; ++axis) {
      const double index = position[axis] * static_cast<double>(plate.elements[axis]);
      position[axis] = vertex_plane(plate, axis, std::llround(index));
    }
    return position;
  };
  // The box is cut first, so that parts are compact in elements rather than in space.
  return Mesh::box(plate.elements[0], plate.elements[1], plate.elements[2])
      .partitioned(comm)
      .moved(grade);
}

Discretisation::Discretisation(const Device& device, const Comm& comm, const Plate& plate)
    : comm_(comm),
      volume_{air(plate.mach, plate.reynolds), static_cast<double>(plate.order), 0},
      lattice_(plate),
      mesh_(plate_mesh(plate, comm)),
      numbering_(number_nodes(mesh_, plate.order)),
      space_(device, mesh_, numbering_, Quadrature::gauss(plate.order + 1), unknowns,
             ComponentOrder::interleaved),
      places_(numbering_.node_count),
      offset_(device.allocate<double>(space_.size())),
      residual_(make_residual()) {
  offset_.zero();
  const std::vector<double> positions = node_coordinates(mesh_, numbering_, space_.basis().nodes());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    places_[i / 3][i % 3] = nearest(lattice_.planes[i % 3], positions[i]);
  }
}

/// A plane of symmetry needs no term: its only flux is in the equation that `fixed` drops.
Operator Discretisation::make_residual() const {
  const Function geometry = coordinates(space_.device(), mesh_, space_.basis().rule());
  std::vector<Face> open = mesh_.face_group("xmax").faces;
  const std::vector<Face>& top = mesh_.face_group("ymax").faces;
  open.insert(open.end(), top.begin(), top.end());
  std::vector<Face> wall = mesh_.face_group("ymin").faces;
  std::erase_if(wall, [&](const Face& face) { return mesh_.position(face.element, {})[0] < 0; });
  const Gas& gas = volume_.gas;
  return Operator::sum(
      {interior_residual(space_, geometry, offset_, volume_),
       boundary_residual(space_, geometry, mesh_.face_group("xmin").faces, {gas, free_stream, 0}),
       boundary_residual(space_, geometry, open, {gas, free_stream, 1}),
       boundary_residual(space_, geometry, wall, {gas, {}, 0})});
}

void Discretisation::set_shift(double shift) const {
  residual_.parts()[0].set_context(Volume{volume_.gas, volume_.order, shift});
}

std::vector<std::int32_t> Discretisation::fixed() const {
  std::vector<std::int32_t> entries;
  for (std::int32_t node = 0; node < numbering_.node_count; ++node) {
    const auto [i, j, k] = places_[node];
    const bool on_plate = j == 0 && lattice_.planes[0][i] >= 0;
    const std::array held{on_plate, j == 0,
                          on_plate || k == 0 || k + 1 == lattice_.planes[2].size()};
    for (int axis = 0; axis < 3; ++axis) {
      if (held[axis]) entries.push_back(node * unknowns + velocity + axis);
    }
  }
  return entries;
}

std::vector<double> Discretisation::first_guess() const {
  std::vector<double> values(space_.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = free_stream[i % unknowns];
  for (const std::int32_t entry : fixed()) values[entry] = 0;
  return values;
}

std::vector<double> Discretisation::whole(const Memory& part) const {
  const std::vector<double> values = comm_.all_gather(Buffer<double>(part).download());
  std::vector<double> result(lattice_.node_count() * unknowns);
  const double* next = values.data();
  for (const auto& [i, j, k] : comm_.all_gather(places_)) {
    std::copy_n(next, unknowns, &result[lattice_.node(i, j, k) * unknowns]);
    next += unknowns;
  }
  return result;
}

std::vector<double> Discretisation::part(std::span<const double> whole) const {
  std::vector<double> values;
  for (const auto& [i, j, k] : places_) {
    const auto node = whole.subspan(lattice_.node(i, j, k) * unknowns, unknowns);
    values.insert(values.end(), node.begin(), node.end());
  }
  return values;
}

void Discretisation::write(const std::string& vtu_path, const Memory& solution) const {
  const std::vector<double> values = Buffer<double>(solution).download();
  std::vector<double> pressures, velocities, temperatures, densities;
  for (auto y = values.begin(); y != values.end(); y += unknowns) {
    pressures.push_back(y[pressure]);
    velocities.insert(velocities.end(), y + velocity, y + temperature);
    temperatures.push_back(1 + y[temperature]);
    densities.push_back((1 + volume_.gas.compressibility * y[pressure]) / temperatures.back());
  }
  write_vtu(vtu_path, mesh_, numbering_, space_.basis().nodes(),
            std::array{NodalField{"pressure", pressures}, NodalField{"velocity", velocities, 3},
                       NodalField{"temperature", temperatures}, NodalField{"density", densities}});
}

}  // namespace kiln::flow
