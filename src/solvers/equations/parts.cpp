#include "solvers/equations/parts.hpp"

#include <algorithm>
#include <cmath>

#include "fem/space_state.hpp"

namespace kiln::solvers {

std::vector<std::int32_t> Parts::find(const Mesh& mesh, bool is_periodic) {
  std::vector<PeriodicFace> joined;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    if (is_periodic) joined.insert(joined.end(), pair.faces.begin(), pair.faces.end());
  }
  return connected_components(mesh, joined);
}

Parts::Parts(const fe::FunctionSpace& of, std::vector<std::int32_t> of_elements)
    : comm_(of.mesh().comm()), of_elements_(std::move(of_elements)), is_copy_(of.vector_size()) {
  const fem::SpaceState& space = of.state();
  const Mesh& mesh = space.mesh();
  for (const std::int32_t entry : space.tied.copies()) is_copy_[entry] = 1;
  count_ =
      1 + static_cast<int>(comm_.max(of_elements_.empty() ? 0 : std::ranges::max(of_elements_)));
  if (count_ == 1) return;

  Vector numbers(is_copy_.size());
  for (const fem::FieldLayout& field : space.fields) {
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      for (const std::int32_t node : field.map->nodes(element)) {
        std::fill_n(&numbers[field.entry(node)], field.components, of_elements_[element]);
      }
    }
  }
  // The nodes of ghosts learn theirs from other ranks.
  const Buffer<double> shared = space.device.upload(numbers);
  space.joined.combine(shared, Comm::Op::max);
  shared.read(numbers);
  of_entries_.assign(numbers.begin(), numbers.end());
}

void Parts::subtract(const Vector& factors, const Vector& x, Vector& y) const {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] -= factors[of_entry(i)] * x[i];
}

std::vector<std::int32_t> Parts::peaks(const Vector& x) const {
  std::vector<std::int32_t> entries(count_, -1);
  Vector mine(count_);
  for (std::int32_t i = 0; i < std::ssize(x); ++i) {
    if (!is_owned(i) || !(std::abs(x[i]) > mine[of_entry(i)])) continue;
    mine[of_entry(i)] = std::abs(x[i]);
    entries[of_entry(i)] = i;
  }
  Vector greatest = mine, ranks(count_);
  comm_.reduce(greatest, Comm::Op::max);
  for (int p = 0; p < count_; ++p) ranks[p] = mine[p] == greatest[p] ? comm_.rank() : -1;
  comm_.reduce(ranks, Comm::Op::max);
  for (int p = 0; p < count_; ++p) {
    if (ranks[p] != comm_.rank()) entries[p] = -1;
  }
  return entries;
}

}  // namespace kiln::solvers
