#include "model/floating.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/fem/assemble.hpp"
#include "model/data.hpp"

namespace kiln::model {
namespace {

/// The imbalance that is put down to quadrature and to the mesh's departure from the true shape.
constexpr double tolerance = 1e-3;

}  // namespace

FloatingParts::FloatingParts(fe::FunctionSpace space, std::span<const std::uint8_t> anchors)
    : space_(std::move(space)) {
  const Mesh& mesh = space_.mesh();
  const Comm& comm = mesh.comm();
  std::vector<PeriodicFace> joined;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    joined.insert(joined.end(), pair.faces.begin(), pair.faces.end());
  }
  const std::vector<std::int32_t> parts = connected_components(mesh, joined);
  all_parts_ = static_cast<int>(comm.max(parts.empty() ? 0 : std::ranges::max(parts) + 1));
  // For each part, its first element in the whole mesh, or -1 if it is anchored.
  std::vector<std::int64_t> firsts(all_parts_, mesh.whole_element_count());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    std::int64_t& first = firsts[parts[element]];
    if (first >= 0) first = std::min(first, anchors[element] ? -1 : mesh.whole_element(element));
  }
  comm.reduce(firsts, Comm::Op::min);
  std::vector<std::int32_t> indices(all_parts_, -1);
  for (int part = 0; part < all_parts_; ++part) {
    if (firsts[part] < 0) continue;
    indices[part] = static_cast<std::int32_t>(first_elements_.size());
    first_elements_.push_back(-1);
  }
  if (empty()) return;

  node_parts_.resize(space_.vector_size());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    const std::int32_t part = parts[element];
    if (firsts[part] == mesh.whole_element(element)) first_elements_[indices[part]] = element;
    for (const std::int32_t node : space_.state().fields[0].map->nodes(element)) {
      node_parts_[node] = indices[part];
    }
  }
  const Buffer<double> volumes = assemble(test(space_) * fe::dx);
  volumes_ = volumes.download();
}

Region FloatingParts::pinned_vertices() const {
  Region vertices{.name = "a vertex of each floating part"};
  for (const std::int32_t element : first_elements_) {
    if (element >= 0) vertices.entities.push_back({element, 0});
  }
  return vertices;
}

std::vector<double> FloatingParts::sums(const std::function<double(std::size_t)>& term) const {
  std::vector<std::int32_t> parts = node_parts_;
  for (const std::int32_t copy : space_.gather_scatter().copies()) parts[copy] = -1;
  std::vector<long double> own(first_elements_.size());
  for (std::size_t node = 0; node < parts.size(); ++node) {
    if (parts[node] >= 0) own[parts[node]] += term(node);
  }
  std::vector<double> totals(own.begin(), own.end());
  space_.mesh().comm().reduce(totals);
  return totals;
}

double FloatingParts::balance(std::span<const double> source, const Buffer<double>& film_load,
                              const Buffer<double>& load) const {
  std::vector<double> b = load.download();
  std::vector<double> film = film_load.download();
  film.resize(b.size());
  const auto volume = sums([&](std::size_t i) { return volumes_[i]; });
  const auto made = sums([&](std::size_t i) { return source[i]; });
  const auto net = sums([&](std::size_t i) { return b[i] + film[i]; });
  const auto size = sums(
      [&](std::size_t i) { return std::abs(source[i]) + std::abs(b[i] + film[i] - source[i]); });

  double greatest = 0;
  for (std::size_t part = 0; part < first_elements_.size(); ++part) {
    const double imbalance = net[part] != 0 ? std::abs(net[part]) / size[part] : 0;
    greatest = std::max(greatest, imbalance);
    const std::int32_t element = first_elements_[part];
    if (!(imbalance > tolerance) || element < 0) continue;
    refuse(
        "the problem is singular, and its data are not compatible: {} has no --dirichlet or "
        "--robin face and no --reaction, so the source ({:.6g} in all) and the flux into it "
        "({:.6g}) must sum to zero. Adding {:.10g} to --source would balance them",
        all_parts_ == 1 ? "the mesh"
                        : fmt::format("the mesh is in {} separate parts, and the one around {}",
                                      all_parts_, describe_place(space_.mesh(), element)),
        made[part], net[part] - made[part], -net[part] / volume[part]);
  }
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (const std::int32_t part = node_parts_[i]; part >= 0) {
      b[i] -= net[part] / volume[part] * volumes_[i];
    }
  }
  load.write(b);
  return greatest;
}

void FloatingParts::remove_means(std::span<double> u) const {
  if (empty()) return;
  const auto volume = sums([&](std::size_t i) { return volumes_[i]; });
  const auto total = sums([&](std::size_t i) { return volumes_[i] * u[i]; });
  for (std::size_t i = 0; i < u.size(); ++i) {
    if (const std::int32_t part = node_parts_[i]; part >= 0) u[i] -= total[part] / volume[part];
  }
}

}  // namespace kiln::model
