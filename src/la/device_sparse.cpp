#include "la/device_sparse.hpp"

#include <algorithm>

#include "embedded/la.hpp"
#include "kiln/la/algebra.hpp"

namespace kiln::la {

SparseUploader::SparseUploader(Device device) : device_(std::move(device)) {
  const DeviceInfo& info = device_.info();
  const int lanes = info.is_gpu ? 8 : 1;
  const int rows = info.is_gpu ? std::min(128, info.max_group_size) / lanes : 128;
  multiply_ = device_.build(Source("kiln/sparse.okl", embedded::sparse_okl), "multiply",
                            {.defines = {{"LANES", lanes}, {"ROWS", rows}}});
}

SparseUploader::Multiply SparseUploader::operator()(const Sparse& a, bool adds) const {
  return [multiply = multiply_, rows = a.row_count(), adds, starts = device_.upload(a.starts),
          columns = device_.upload(a.columns),
          values = device_.upload(a.values)](const Memory& x, const Memory& y) {
    multiply(rows, adds, starts, columns, values, x, y);
  };
}

}  // namespace kiln::la

kiln::LinearOperator kiln::sparse_operator(const Device& device, const Sparse& a,
                                           Precision precision) {
  const la::SparseUploader upload(device);
  const LinearOperator result(device, a.row_count(), a.column_count, upload(a), precision);
  return result.with_diagonal(
      [diagonal = diagonal_of(a)](const Memory& to) { Buffer<double>(to).write(diagonal); });
}
