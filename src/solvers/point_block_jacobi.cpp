#include <algorithm>

#include "embedded/solvers.hpp"
#include "engine/reals.hpp"
#include "kiln/gather_scatter.hpp"
#include "kiln/preconditioners.hpp"
#include "la/entries.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

constexpr int max_block_size = 32;

/// Whether the components of a node lie side by side in the operator's vectors.
bool is_interleaved(const Operator& a) {
  for (const Operator& part : a.parts()) {
    for (const Field& field : part.outputs()) {
      if (!field.is_active()) continue;
      const Restriction& map = field.restriction.value();
      if (map.element_count() == 0 || map.components() == 1) continue;
      const std::size_t stride = map.position(0, 0, 1) - map.position(0, 0, 0);
      require(stride == 1 || stride * map.components() == map.size(),
              "point-block Jacobi needs components that are blocked or interleaved");
      return stride == 1;
    }
  }
  return true;
}

}  // namespace

LinearOperator point_block_jacobi(const Operator& a, std::span<const std::int32_t> fixed) {
  const LinearOperator shape(a);
  const Device& device = a.device();
  const int width = a.block_size();
  require(width > 0, "point-block Jacobi needs an operator with an active input and output");
  require(width <= max_block_size, "point-block Jacobi takes up to {} components, not {}",
          max_block_size, width);
  const auto nodes = static_cast<std::int64_t>(shape.size()) / width;
  const int groups = la::group_count(device, nodes);
  const std::int64_t node_stride = is_interleaved(a) ? width : 1;
  const std::int64_t component_stride = is_interleaved(a) ? 1 : nodes;
  const la::EntryKernels kernels(device, shape.precision(), "point_block_jacobi.okl",
                                 embedded::point_block_jacobi_okl, {{"N", width}});

  const Memory blocks = engine::allocate_reals(device, shape.size() * width, shape.precision());
  const Memory columns = engine::allocate_reals(device, shape.size() * width, shape.precision());
  a.point_block_diagonal(blocks);
  kernels["spread"](nodes, groups, node_stride, component_stride, blocks, columns);
  const std::size_t column_bytes = columns.size_bytes() / width;
  for (int c = 0; c < width; ++c) {
    shape.gather_scatter().sum(columns.slice_bytes(c * column_bytes, column_bytes));
  }
  kernels["invert"](nodes, groups, node_stride, component_stride,
                    device.upload(la::roles_of(shape, fixed)), columns);
  return {device, shape.size(),
          [=, multiply = kernels["multiply"]](const Memory& x, const Memory& y) {
            multiply(nodes, groups, node_stride, component_stride, columns, x, y);
          },
          shape.precision()};
}

}  // namespace kiln
