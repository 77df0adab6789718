#include "la/device_sparse.hpp"

#include <algorithm>

#include "embedded/la.hpp"
#include "engine/reals.hpp"
#include "kiln/la/algebra.hpp"

namespace kiln {
namespace {

/// `height` and `width` are those of sparse.okl.
LinearOperator upload(const Device& device, const Sparse& a, int height, int width,
                      Precision precision) {
  const DeviceInfo& info = device.info();
  const bool are_long = info.is_gpu && a.starts.back() > std::int64_t{6} * a.row_count();
  const Kernel multiply = device.build(
      Source("kiln/sparse.okl", embedded::sparse_okl), are_long ? "multiply_long_rows" : "multiply",
      {.defines = {{"real", to_string(engine::type_of(precision))},
                   {"THREADS", info.is_gpu ? std::min(128, info.max_group_size) : 1}}});
  const auto run = [multiply, rows = a.row_count(), height, width, starts = device.upload(a.starts),
                    columns = device.upload(a.columns),
                    values = engine::upload_reals(device, a.values, precision)](
                       bool adds, const Memory& x, const Memory& y) {
    multiply(rows, height, width, adds, starts, columns, values, x, y);
  };
  const std::size_t columns = std::size_t{1} * a.column_count * (width > 0 ? width : height);
  return LinearOperator(device, std::size_t{1} * a.row_count() * height, columns,
                        std::bind_front(run, false), precision)
      .with_apply_add(std::bind_front(run, true));
}

}  // namespace

LinearOperator la::on_device(const Device& device, const BlockSparse& a, Precision precision) {
  return upload(device, a.nodes, a.height, a.depth() > 1 ? a.width : 0, precision);
}

LinearOperator la::on_device(const Device& device, const Sparse& a, int components,
                             Precision precision) {
  return upload(device, a, components, 0, precision);
}

LinearOperator la::adding(const LinearOperator& like, const LinearOperator::Apply& add) {
  const auto apply = [add](const Memory& x, const Memory& y) {
    y.zero();
    add(x, y);
  };
  return LinearOperator(like.device(), like.size(), apply, like.precision()).with_apply_add(add);
}

LinearOperator la::summed(const LinearOperator& part, const GatherScatter& output,
                          const GatherScatter& input) {
  if (!output) return part.with_gather_scatter(output, input);
  const auto apply = [part, output](const Memory& x, const Memory& y) {
    part.apply(x, y);
    output.sum(y);
  };
  return LinearOperator(part.device(), part.size(), part.input_size(), apply, part.precision())
      .with_apply_add([part, output](const Memory& x, const Memory& y) {
        output.clear_copies(y);
        part.apply_add(x, y);
        output.sum(y);
      })
      .with_gather_scatter(output, input);
}

LinearOperator sparse_operator(const Device& device, const Sparse& a, Precision precision) {
  check_sparse(a);
  LinearOperator result = la::on_device(device, a, 1, precision)
                              .with_transpose(la::on_device(device, transposed(a), 1, precision));
  if (a.row_count() != a.column_count) return result;
  return result.with_diagonal([diagonal = engine::upload_reals(device, diagonal_of(a), precision)](
                                  const Memory& to) { to.copy_from(diagonal); });
}

}  // namespace kiln
