#include "la/unknowns.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "embedded/la.hpp"
#include "support/parallel.hpp"

namespace kiln::la {

Unknowns::Unknowns(const LinearOperator& a, std::span<const std::int32_t> fixed)
    : device_(a.device()),
      comm_(comm_of(a)),
      size_(static_cast<std::int64_t>(a.size())),
      groups_(group_count(device_, size_)),
      components_(components_of(a)),
      parts_(device_.allocate<double>(std::size_t{4} * groups_)),
      totals_(device_.allocate<double>(4)) {
  const std::vector<unsigned char> roles = roles_of(a, fixed);
  roles_ = device_.upload(roles);
  std::atomic<std::int64_t> owned = 0;
  in_parallel(size_, 1 << 20, [&](std::int64_t first, std::int64_t end) {
    owned += std::count(roles.begin() + first, roles.begin() + end, owned_entry);
  });
  count_ = static_cast<double>(comm_.total(owned.load()));
  const EntryKernels all = kernels(device_, a.precision());
  combine_ = all["combine"];
  divide_ = all["divide"];
  add_four_ = all["add_four"];
  two_dots_ = all["two_dots"];
  add_parts_ = all["add_parts"];
  draw_ = all["draw"];
  average_magnitudes_ = all["average_magnitudes"];
  means_ = all["means"];
  moments_ = all["moments"];
  if (components_.count > 1) component_sums_ = all["component_sums"];
}

EntryKernels Unknowns::kernels(const Device& device, Precision precision) {
  return {device, precision, "unknowns.okl", embedded::unknowns_okl};
}

void Unknowns::combine(double a, const Memory& x, double b, const Memory& y,
                       const Memory& result) const {
  combine_(size_, groups_, roles_, a, x, b, y, result);
}

void Unknowns::divide(const Memory& x, const Memory& divisor, const Memory& result) const {
  divide_(size_, groups_, roles_, x, divisor, result);
}

void Unknowns::add(std::span<const double> factors, std::span<const Memory> vectors,
                   const Memory& y) const {
  const auto factor = [&](std::size_t k) { return k < factors.size() ? factors[k] : 0.0; };
  const auto vector = [&](std::size_t k) { return vectors[std::min(k, factors.size() - 1)]; };
  for (std::size_t k = 0; k < factors.size(); k += 4) {
    add_four_(size_, groups_, roles_, factor(k), factor(k + 1), factor(k + 2), factor(k + 3),
              vector(k), vector(k + 1), vector(k + 2), vector(k + 3), y);
  }
}

void Unknowns::dots(const Memory& x, std::span<const Memory> vectors,
                    const Buffer<double>& totals) {
  const std::size_t pair = std::size_t{2} * groups_;
  const std::size_t needed = (vectors.size() + 1) / 2 * pair;
  if (parts_.size() < needed) parts_ = device_.allocate<double>(2 * needed);
  for (std::size_t k = 0; k < vectors.size(); k += 2) {
    two_dots_(size_, groups_, roles_, x, vectors[k], vectors[std::min(k + 1, vectors.size() - 1)],
              parts_.slice(k * groups_, pair));
  }
  add_parts(totals.slice(0, vectors.size()));
}

std::vector<double> Unknowns::dots(const Memory& x, std::span<const Memory> vectors) {
  if (totals_.size() < vectors.size()) totals_ = device_.allocate<double>(2 * vectors.size());
  dots(x, vectors, totals_);
  return totals_.slice(0, vectors.size()).download();
}

double Unknowns::norm(const Memory& x) { return std::sqrt(dots(x, {&x, 1}).front()); }

void Unknowns::draw(unsigned seed, const Memory& x) const {
  draw_(size_, groups_, roles_, seed, x);
}

void Unknowns::average_magnitudes(const Memory& x, const Memory& y) const {
  average_magnitudes_(size_, groups_, x, y);
}

template <class Three>
Three Unknowns::averages() {
  const Buffer<double> totals = totals_.slice(0, 3);
  add_parts(totals);
  const std::vector<double> sums = totals.download();
  const double count = std::max(count_, 1.0);
  return {sums[0] / count, sums[1] / count, sums[2] / count};
}

Unknowns::Means Unknowns::means(const Memory& x, const Memory& sizes) {
  means_(size_, groups_, roles_, x, sizes, parts_);
  return averages<Means>();
}

Unknowns::Moments Unknowns::moments(const Memory& x, const Memory& r, const Memory& sizes,
                                    double centre, double x_unit, double weight_unit) {
  moments_(size_, groups_, roles_, centre, 1 / x_unit, 1 / weight_unit, x, r, sizes, parts_);
  auto result = averages<Moments>();
  if (components_.count > 1) result.deviation = deviation_by_component(x);
  return result;
}

double Unknowns::deviation_by_component(const Memory& x) {
  struct Shares {
    double entries, value, deviation;
  };
  const auto [count, are_interleaved] = components_;
  const std::int64_t nodes = size_ / count, stride = are_interleaved ? count : 1;
  double deviation = 0;
  for (int component = 0; component < count; ++component) {
    const std::int64_t start = are_interleaved ? component : component * nodes;
    const auto about = [&](double centre) {
      component_sums_(nodes, groups_, roles_, start, stride, centre, x, parts_);
      return averages<Shares>();
    };
    const Shares first = about(0);
    if (first.entries > 0) deviation += about(first.value / first.entries).deviation;
  }
  return deviation;
}

void Unknowns::add_parts(const Buffer<double>& totals) const {
  add_parts_(totals.size(), groups_, parts_, totals);
  comm_.sum(totals);
}

}  // namespace kiln::la
