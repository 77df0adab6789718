#include "engine/domain.hpp"

#include "engine/restriction_state.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln::engine {
namespace {

/// The elements' corners, numbered in order of their first use.
std::vector<std::int32_t> corners_of(const Mesh& mesh) {
  const int order = mesh.geometry_order();
  std::vector<int> corners{0};
  for (int axis = 0, step = order; axis < mesh.dimension(); ++axis, step *= order + 1) {
    for (int i = 0; i < 1 << axis; ++i) corners.push_back(corners[i] + step);
  }
  std::vector<std::int32_t> numbers(mesh.node_count());
  std::vector<std::int32_t> uses;
  uses.reserve(corners.size() * mesh.element_count());
  std::int32_t count = 0;
  const std::span<const std::int32_t> nodes = mesh.element_nodes();
  const std::size_t stride = mesh.nodes_per_element();
  for (std::size_t first = 0; first < nodes.size(); first += stride) {
    for (const int corner : corners) {
      std::int32_t& number = numbers[nodes[first + corner]];
      if (number == 0) number = ++count;
      uses.push_back(number);
    }
  }
  return uses;
}

bool have_same_elements(const Mesh& a, const Mesh& b) {
  return a.element_nodes().data() == b.element_nodes().data() || corners_of(a) == corners_of(b);
}

}  // namespace

Domain Domain::on_faces(std::span<const Face> list) const {
  return {mesh, faces + hash_of({reinterpret_cast<const char*>(list.data()), list.size_bytes()})};
}

Restriction placed_on(Domain domain, Restriction fresh) {
  const_cast<RestrictionState&>(fresh.state()).domain = std::move(domain);
  return fresh;
}

void check_same_mesh(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                     std::string_view name_of_b) {
  const std::optional<Mesh>& first = a.state().domain.mesh;
  const std::optional<Mesh>& second = b.state().domain.mesh;
  require(!first || !second || have_same_elements(*first, *second),
          "{} lies on another mesh than {}", name_of_a, name_of_b);
}

void check_same_domain(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                       std::string_view name_of_b) {
  check_same_mesh(a, name_of_a, b, name_of_b);
  const Domain& first = a.state().domain;
  const Domain& second = b.state().domain;
  require(first.faces.empty() || second.faces.empty() || first.faces == second.faces,
          "{} lies on other faces than {}, or on the same in another order", name_of_a, name_of_b);
}

}  // namespace kiln::engine
