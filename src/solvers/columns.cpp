#include "solvers/columns.hpp"

#include "embedded/solvers.hpp"

namespace kiln::solvers {
namespace {

std::size_t round_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit * unit;
}

/// A multiple of what a group takes at a time. An odd one keeps columns out of each other's way in
/// a cache.
std::size_t stride_for(const Device& device, std::size_t size) {
  const std::size_t unit = device.info().is_gpu ? 512 : 16;
  return (round_up(size, unit) / unit | 1U) * unit;
}

}  // namespace

Columns::Columns(const LinearOperator& a, std::span<const std::int32_t> fixed)
    : device_(a.device()),
      comm_(la::comm_of(a)),
      size_(a.size()),
      stride_(stride_for(device_, size_)),
      groups_(la::group_count(device_, static_cast<std::int64_t>(stride_))) {
  std::vector<unsigned char> roles = la::roles_of(a, fixed);
  roles.resize(stride_, la::fixed_entry);
  roles_ = device_.upload(roles);
  const la::EntryKernels kernels(device_, Precision::fp64, "columns.okl", embedded::columns_okl);
  products_ = kernels["products"];
  sum_groups_ = kernels["sum_groups"];
  mix_ = kernels["mix"];
}

Buffer<double> Columns::allocate(int count) const {
  auto block = device_.allocate<double>(count * stride_);
  block.zero();
  return block;
}

Buffer<double> Columns::grown(Buffer<double>& scratch, std::size_t size) const {
  if (scratch.size() < size) {
    scratch = device_.allocate<double>(size);
    scratch.zero();
  }
  return scratch.slice(0, size);
}

DenseMatrix Columns::products(const Buffer<double>& x, const Buffer<double>& y, int count) {
  const std::size_t entries = static_cast<std::size_t>(count) * count;
  const Buffer<double> parts = grown(parts_, entries * groups_), totals = grown(small_, entries);
  products_(stride_, groups_, count, roles_, x, y, parts);
  sum_groups_(entries, groups_, parts, totals);
  comm_.sum(totals);
  DenseMatrix result{totals.download(), count, count};
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < i; ++j) result.entries[i * count + j] = result(j, i);
  }
  return result;
}

void Columns::mix(const Buffer<double>& x, const DenseMatrix& factors, const Buffer<double>& y) {
  const std::size_t width = round_up(factors.columns, 8);
  std::vector<double> padded(factors.rows * width);
  for (int i = 0; i < factors.rows; ++i) {
    for (int j = 0; j < factors.columns; ++j) padded[i * width + j] = factors(i, j);
  }
  const Buffer<double> on_device = grown(small_, padded.size());
  on_device.write(padded);
  mix_(stride_, groups_, factors.rows, factors.columns, width, on_device, x, y);
}

}  // namespace kiln::solvers
