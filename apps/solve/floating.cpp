#include "solve/floating.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kiln/forms.hpp"
#include "solve/data.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// The imbalance that is put down to quadrature and to the mesh's departure from the true shape.
constexpr double tolerance = 1e-3;

/// The integral of each basis function.
std::vector<double> node_volumes(const Space& space, const Function& geometry) {
  const Buffer<double> volumes = space.device().allocate<double>(space.size());
  volumes.zero();
  add_load(space, geometry, 1.0, volumes);
  return volumes.download();
}

/// For each of `count` parts, the sum of `term` over its nodes on all ranks.
std::vector<double> sum_by_part(const Space& space, std::vector<std::int32_t> parts,
                                std::size_t count, const std::function<double(std::size_t)>& term) {
  for (const std::int32_t copy : space.gather_scatter().copies()) parts[copy] = -1;
  std::vector<long double> sums(count);
  for (std::size_t node = 0; node < parts.size(); ++node) {
    if (parts[node] >= 0) sums[parts[node]] += term(node);
  }
  std::vector<double> totals(sums.begin(), sums.end());
  space.gather_scatter().comm().reduce(totals);
  return totals;
}

}  // namespace

FloatingParts::FloatingParts(Mesh mesh, std::span<const PeriodicFace> joined,
                             const std::vector<bool>& anchors)
    : mesh_(std::move(mesh)), element_parts_(connected_components(mesh_, joined)) {
  const Comm& comm = mesh_.comm();
  for (const std::int32_t part : element_parts_) all_parts_ = std::max(all_parts_, part + 1);
  all_parts_ = static_cast<int>(comm.max(all_parts_));
  // For each part, its first element in the whole mesh, or -1 if it is anchored.
  std::vector<std::int64_t> firsts(all_parts_, mesh_.whole_element_count());
  for (std::int32_t element = 0; element < mesh_.element_count(); ++element) {
    std::int64_t& first = firsts[element_parts_[element]];
    first = std::min(first, anchors[element] ? -1 : mesh_.whole_element(element));
  }
  comm.reduce(firsts, Comm::Op::min);
  std::vector<std::int32_t> indices(all_parts_, -1);
  for (int part = 0; part < all_parts_; ++part) {
    if (firsts[part] < 0) continue;
    indices[part] = static_cast<std::int32_t>(first_elements_.size());
    first_elements_.push_back(-1);
  }
  for (std::int32_t element = 0; element < mesh_.element_count(); ++element) {
    const std::int32_t part = element_parts_[element];
    if (firsts[part] == mesh_.whole_element(element)) first_elements_[indices[part]] = element;
    element_parts_[element] = indices[part];
  }
}

std::vector<std::int32_t> FloatingParts::pinned_nodes(const Numbering& numbering) const {
  std::vector<std::int32_t> nodes;
  nodes.reserve(first_elements_.size());
  for (const std::int32_t element : first_elements_) {
    if (element < 0) continue;
    nodes.push_back(
        numbering.element_nodes[numbering.element_nodes.size() / element_parts_.size() * element]);
  }
  return nodes;
}

std::vector<std::int32_t> FloatingParts::node_parts(const Numbering& numbering) const {
  std::vector<std::int32_t> parts(numbering.node_count);
  auto node = numbering.element_nodes.begin();
  for (const std::int32_t part : element_parts_) {
    for (std::size_t i = numbering.element_nodes.size() / element_parts_.size(); i > 0; --i) {
      parts[*node++] = part;
    }
  }
  return parts;
}

double FloatingParts::balance(const Numbering& numbering, const Space& space,
                              const Function& geometry, std::span<const double> source,
                              const Buffer<double>& film_load, const Buffer<double>& load) const {
  const std::vector<std::int32_t> parts = node_parts(numbering);
  const std::vector<double> volumes = node_volumes(space, geometry);
  std::vector<double> b = load.download();
  std::vector<double> film = film_load.download();
  film.resize(b.size());
  const std::size_t count = first_elements_.size();
  const auto volume = sum_by_part(space, parts, count, [&](std::size_t i) { return volumes[i]; });
  const auto made = sum_by_part(space, parts, count, [&](std::size_t i) { return source[i]; });
  const auto net = sum_by_part(space, parts, count, [&](std::size_t i) { return b[i] + film[i]; });
  const auto size = sum_by_part(space, parts, count, [&](std::size_t i) {
    return std::abs(source[i]) + std::abs(b[i] + film[i] - source[i]);
  });

  double greatest = 0;
  for (std::size_t part = 0; part < count; ++part) {
    const double imbalance = net[part] != 0 ? std::abs(net[part]) / size[part] : 0;
    greatest = std::max(greatest, imbalance);
    const std::int32_t element = first_elements_[part];
    if (!(imbalance > tolerance) || element < 0) continue;
    refuse(
        "the problem is singular, and its data are not compatible: {} has no --dirichlet or "
        "--robin "
        "face and no --reaction, so the source ({:.6g} in all) and the flux into it ({:.6g}) must "
        "sum to zero. Adding {:.10g} to --source would balance them",
        all_parts_ == 1
            ? "the mesh"
            : fmt::format("the mesh is in {} separate parts, and the one around {}", all_parts_,
                          describe_place(mesh_, element, mesh_.position(element, {}))),
        made[part], net[part] - made[part], -net[part] / volume[part]);
  }
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (parts[i] >= 0) b[i] -= net[parts[i]] / volume[parts[i]] * volumes[i];
  }
  load.write(b);
  return greatest;
}

void FloatingParts::remove_means(const Numbering& numbering, const Space& space,
                                 const Function& geometry, std::span<double> u) const {
  if (empty()) return;
  const std::vector<std::int32_t> parts = node_parts(numbering);
  const std::vector<double> volumes = node_volumes(space, geometry);
  const std::size_t count = first_elements_.size();
  const auto volume = sum_by_part(space, parts, count, [&](std::size_t i) { return volumes[i]; });
  const auto total =
      sum_by_part(space, parts, count, [&](std::size_t i) { return volumes[i] * u[i]; });
  for (std::size_t i = 0; i < u.size(); ++i) {
    if (parts[i] >= 0) u[i] -= total[parts[i]] / volume[parts[i]];
  }
}

}  // namespace kiln::solve
