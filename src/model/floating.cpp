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

FloatingParts::FloatingParts(fe::FunctionSpace space, const std::vector<std::int32_t>& parts,
                             std::span<const std::uint8_t> anchors)
    : space_(std::move(space)) {
  const Mesh& mesh = space_.mesh();
  const Comm& comm = mesh.comm();
  firsts_.assign(
      static_cast<std::size_t>(comm.max(parts.empty() ? 0 : std::ranges::max(parts) + 1)),
      mesh.whole_element_count());
  for (std::int32_t element = 0; element < std::ssize(parts); ++element) {
    std::int64_t& first = firsts_[parts[element]];
    if (first >= 0) first = std::min(first, anchors[element] ? -1 : mesh.whole_element(element));
  }
  comm.reduce(firsts_, Comm::Op::min);
  if (std::ranges::all_of(firsts_, [](std::int64_t first) { return first < 0; })) return;

  for (std::int32_t element = 0; element < std::ssize(parts); ++element) {
    if (firsts_[parts[element]] == mesh.whole_element(element)) pinned_.push_back(element);
  }
  const Buffer<double> volumes = assemble(test(space_) * fe::dx);
  volumes_ = volumes.download();
  part_volumes_ = parts_.emplace(space_, parts).sums([&](std::size_t i) { return volumes_[i]; });
}

Region FloatingParts::pinned_vertices() const {
  Region vertices{.name = "a vertex of each floating part"};
  for (const std::int32_t element : pinned_) vertices.entities.push_back({element, 0});
  return vertices;
}

void FloatingParts::remove(std::vector<double> totals, const std::vector<double>& x,
                           std::vector<double>& y) const {
  for (std::size_t part = 0; part < totals.size(); ++part) {
    totals[part] = firsts_[part] < 0 ? 0 : totals[part] / part_volumes_[part];
  }
  parts_.value().subtract(totals, x, y);
}

double FloatingParts::balance(std::span<const double> source, const Buffer<double>& film_load,
                              const Buffer<double>& load) const {
  const solvers::Parts& parts = parts_.value();
  std::vector<double> b = load.download();
  std::vector<double> film = film_load.download();
  film.resize(b.size());
  const auto made = parts.sums([&](std::size_t i) { return source[i]; });
  const auto net = parts.sums([&](std::size_t i) { return b[i] + film[i]; });
  const auto size = parts.sums(
      [&](std::size_t i) { return std::abs(source[i]) + std::abs(b[i] + film[i] - source[i]); });

  double greatest = 0;
  for (const std::int32_t element : pinned_) {
    const int part = parts.of_element(element);
    const double imbalance = net[part] != 0 ? std::abs(net[part]) / size[part] : 0;
    greatest = std::max(greatest, imbalance);
    if (!(imbalance > tolerance)) continue;
    refuse(
        "the problem is singular, and its data are not compatible: {} has no --dirichlet or "
        "--robin face and no --reaction, so the source ({:.6g} in all) and the flux into it "
        "({:.6g}) must sum to zero. Adding {:.10g} to --source would balance them",
        parts.count() == 1 ? "the mesh"
                           : fmt::format("the mesh is in {} separate parts, and the one around {}",
                                         parts.count(), describe_place(space_.mesh(), element)),
        made[part], net[part] - made[part], -net[part] / part_volumes_[part]);
  }
  remove(net, volumes_, b);
  load.write(b);
  return space_.mesh().comm().max(greatest);
}

void FloatingParts::remove_means(const Buffer<double>& u) const {
  if (!parts_) return;
  std::vector<double> values = u.download();
  remove(parts_->dots(volumes_, values), std::vector(values.size(), 1.0), values);
  u.write(values);
}

}  // namespace kiln::model
