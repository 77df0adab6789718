#include "engine/domain.hpp"

#include "engine/restriction_state.hpp"
#include "kiln/mesh/topology.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln::engine {
namespace {

/// The elements' corners, numbered in order of their first use.
std::vector<std::int32_t> corners_of(const Mesh& mesh) {
  const Topology& topology = mesh.topology();
  std::vector<std::int32_t> numbers(topology.count(0));
  std::vector<std::int32_t> uses;
  std::int32_t count = 0;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    for (const std::int32_t vertex : topology.entities(element, 0)) {
      if (numbers[vertex] == 0) numbers[vertex] = ++count;
      uses.push_back(numbers[vertex]);
    }
  }
  return uses;
}

bool have_same_elements(const Mesh& a, const Mesh& b) {
  return &a.state() == &b.state() || corners_of(a) == corners_of(b);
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
