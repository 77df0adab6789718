#include "fem/domain.hpp"

#include "fem/restriction_state.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln::fem {
namespace {

template <class T>
std::string hash_of_all(std::span<const T> values) {
  return hash_of({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

bool differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

}  // namespace

// The elements' corners, numbered in order of their first use.
Domain Domain::of(const Mesh& mesh) {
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
  return {hash_of_all<std::int32_t>(uses), {}};
}

Domain Domain::on_faces(std::span<const Face> list) const {
  return {mesh, faces + hash_of_all(list)};
}

Restriction placed_on(Domain domain, Restriction fresh) {
  const_cast<RestrictionState&>(fresh.state()).domain = std::move(domain);
  return fresh;
}

void check_same_domain(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                       std::string_view name_of_b) {
  const Domain& first = a.state().domain;
  const Domain& second = b.state().domain;
  require(!differ(first.mesh, second.mesh), "{} lies on another mesh than {}", name_of_a,
          name_of_b);
  require(!differ(first.faces, second.faces),
          "{} lies on other faces than {}, or on the same in another order", name_of_a, name_of_b);
}

}  // namespace kiln::fem
