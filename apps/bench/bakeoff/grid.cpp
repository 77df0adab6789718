#include "bench/bakeoff/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kiln/error.hpp"

namespace kiln::bench {
namespace {

using Box = std::vector<std::int64_t>;

/// The size that an element, or a row of `elements` of them, adds along one axis.
double extent(const Problem& problem, SizeRequest::Unit unit, std::int64_t elements) {
  if (unit == SizeRequest::Unit::elements) return static_cast<double>(elements);
  return static_cast<double>(elements * problem.order + (problem.element_local ? elements : 1));
}

double target_of(const Problem& problem, SizeRequest size) {
  return static_cast<double>(size.count) /
         (size.unit == SizeRequest::Unit::dofs ? problem.components() : 1);
}

/// A box of exactly `elements`, if there is one whose sides differ by a factor of two at most.
Box exact_box(int dimension, std::int64_t elements, std::int64_t longest = 0) {
  if (dimension == 1) return elements <= longest ? Box{elements} : Box{};
  const auto root = std::llround(std::floor(std::pow(elements, 1.0 / dimension) + 1e-9));
  for (std::int64_t side = root; 2 * side >= root && side > 0; --side) {
    if (elements % side != 0) continue;
    Box box = exact_box(dimension - 1, elements / side, longest > 0 ? longest : 2 * side);
    if (box.empty()) continue;
    box.push_back(side);
    return box;
  }
  return {};
}

/// Of the boxes whose sides differ by one element at most, the nearest to `size`.
Box nearest_box(const Problem& problem, SizeRequest size) {
  const auto distance = [&](const Box& box) {
    double count = 1;
    for (const std::int64_t side : box) count *= extent(problem, size.unit, side);
    return std::abs(std::log(count / target_of(problem, size)));
  };
  // With a Dirichlet boundary, a thinner box of order 1 would have no free node.
  Box box(problem.dimension, problem.has_dirichlet_boundary() && problem.order == 1 ? 2 : 1);
  for (int axis = 0;; axis = (axis + 1) % problem.dimension) {
    Box larger = box;
    ++larger[axis];
    if (distance(larger) >= distance(box)) return box;
    box = larger;
  }
}

/// A rank may touch the boundary at a node alone, and learns of that from the others.
void mark_on_all_ranks(const Comm& comm, const SharedNodes& shared,
                       std::vector<std::uint8_t>& marks) {
  std::vector<std::int64_t> marked;
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    if (marks[shared.nodes[i]] != 0) marked.push_back(shared.labels[i]);
  }
  marked = comm.all_gather(marked);
  std::sort(marked.begin(), marked.end());
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    if (std::ranges::binary_search(marked, shared.labels[i])) marks[shared.nodes[i]] = 1;
  }
}

}  // namespace

Mesh distorted(const Mesh& box) {
  return box.moved([dimension = box.dimension()](Position p) {
    double bump = 0.06;
    for (int axis = 0; axis < dimension; ++axis) bump *= 4 * p[axis] * (1 - p[axis]);
    for (int axis = 0; axis < dimension; ++axis) p[axis] += bump * (1 - 0.3 * axis);
    return p;
  });
}

MeshPlan::MeshPlan(const Problem& problem, const std::optional<Mesh>& given, SizeRequest size)
    : coarse(given) {
  if (given) {
    elements = given->element_count();
    const int children = 1 << problem.dimension;
    const double per_element =
        std::pow(extent(problem, size.unit, 2) - extent(problem, size.unit, 1), problem.dimension);
    while (static_cast<double>(elements) * per_element * std::sqrt(children) <
           target_of(problem, size)) {
      elements *= children;
      ++refinements;
    }
  } else {
    if (size.unit == SizeRequest::Unit::elements) box = exact_box(problem.dimension, size.count);
    if (box.empty()) box = nearest_box(problem, size);
    elements = 1;
    for (const std::int64_t side : box) elements *= side;
  }
  if (elements * problem.element_nodes() * problem.components() / Comm::world().size() >
      std::numeric_limits<std::int32_t>::max()) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} at order {} on {} elements is too large: the elements' values must "
                            "number less than 2^31 on a rank",
                            problem.name(), problem.order, elements));
  }
}

Mesh MeshPlan::build() const {
  const Comm world = Comm::world();
  if (coarse) return coarse->partitioned(world, refinements);
  const std::string depth = box.size() == 3 ? fmt::format("x{}", box[2]) : "";
  return distorted(Mesh::open(fmt::format("box:{}x{}{}", box[0], box[1], depth), world));
}

const Grid::Data& Grid::data() const {
  const std::lock_guard lock(mutex_);
  if (data_) return *data_;
  const Mesh mesh = plan_.build();
  Numbering numbering = number_nodes(mesh, order_);
  std::vector<std::uint8_t> on_boundary(numbering.node_count);
  const std::int64_t element_nodes = power(order_ + 1, mesh.dimension());
  for (int local = 0; local < 2 * mesh.dimension(); ++local) {
    const std::vector<int> places = face_nodes(mesh.dimension(), order_, local);
    for (const Face& face : mesh.boundary_faces()) {
      if (face.local != local) continue;
      for (const int place : places) {
        on_boundary[numbering.element_nodes[face.element * element_nodes + place]] = 1;
      }
    }
  }
  SharedNodes shared = find_shared_nodes(mesh, numbering);
  mark_on_all_ranks(mesh.comm(), shared, on_boundary);
  return data_.emplace(Data{mesh, std::move(numbering), std::move(shared), std::move(on_boundary)});
}

}  // namespace kiln::bench
