#include "transport/product.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "cli/values.hpp"
#include "embedded/apps.hpp"
#include "kiln/gemm.hpp"
#include "transport/zones.hpp"

namespace kiln::transport {
namespace {

std::vector<Range> ranges_along(const Product& product, Axis axis) {
  return product.ranges[axis].empty() ? std::vector<Range>{{0, product.in.extents[axis], 0}}
                                      : product.ranges[axis];
}

/// The matrix of every `step`th index along `axis`.
std::vector<int> matrix_table(const Product& product, Axis axis, int step) {
  std::vector<int> table(product.in.extents[axis] / step);
  for (const Range& range : product.ranges[axis]) {
    std::fill_n(table.begin() + range.first / step, (range.count + step - 1) / step, range.matrix);
  }
  return table;
}

std::vector<double> with_pitch(const std::vector<double>& rows, int length, int pitch) {
  std::vector<double> padded(rows.size() / length * pitch);
  for (std::size_t row = 0; row < rows.size() / length; ++row) {
    std::copy_n(&rows[row * length], length, &padded[row * pitch]);
  }
  return padded;
}

int leading(std::int64_t stride) {
  if (stride > std::numeric_limits<int>::max()) {
    cli::refuse("with this --layout, the arrays are too large for --rhs blas; use ZDG");
  }
  return static_cast<int>(stride);
}

}  // namespace

std::array<Axis, 2> Product::other_axes() const {
  std::array<Axis, 2> axes{};
  std::ranges::remove_copy(in.layout, axes.begin(), summed);
  return axes;
}

Step with_kernel(const Product& product, const Tiles& tiles, const ProductTile& tile) {
  const Array& in = product.in;
  const Array& out = product.out;
  const Device device = in.values.device();
  const auto [outer, inner] = product.other_axes();
  const int depth = in.extents[product.summed];
  const int length = out.extents[product.summed];
  const int pitch = length + length % 2;

  // Vectors run along the fastest axis. If that is the summed one, the flux is the left factor.
  const bool along = in.layout[2] == product.summed;
  const Axis lines = along ? zone_axis : inner;
  std::array<int, 3> steps{1, 1, 1};  // The lines in a block, which must share a matrix.
  if (lines != direction_axis) steps[lines] = lines == zone_axis ? Zones::block : in.extents[lines];
  const int height = along ? steps[lines] : length;
  const int width = along ? length : steps[lines];
  const int rows = divisor_of(height, tile.rows);
  const int run = run_in(width, tiles.run);
  const int unroll = divisor_of(depth, tile.unroll);
  const bool is_even = along ? unroll % 2 == 0 : rows % 2 == 0 || rows == height;
  const bool varies = product.matrices.size() > std::size_t{1} * depth * length;
  const int runs = divisor_of(width / run, tile.runs);
  const Buffer<int> outer_matrix = device.upload(matrix_table(product, outer, steps[outer]));
  const Buffer<int> inner_matrix = device.upload(matrix_table(product, inner, steps[inner]));
  const std::size_t count = outer_matrix.size() * inner_matrix.size();
  const int blocks = varies ? 1 : static_cast<int>(std::gcd<std::size_t>(count, tile.blocks));

  // Factors are copied in pairs of doubles, and only if two groups still fit on a compute unit.
  const double room = std::min<double>(device.info().shared_memory_bytes, 112 << 10) / 8 - 64;
  const double matrix_size = 1.0 * depth * pitch;
  const double flux_size = blocks * (along ? height * (depth + 2.0) : 1.0 * depth * width);
  const bool copies_matrix = tile.copies >= 1 && matrix_size <= room;
  const bool copies_flux =
      tile.copies >= 2 && matrix_size + flux_size <= room && (along ? depth : width) % 2 == 0;

  // As many groups as leave each thread the registers for its sums, out of a compute unit's 65536.
  const int threads = std::min(tiles.threads, blocks * (height / rows) * (width / run / runs));
  const int registers = (threads + 31) / 32 * 32 * (2 * rows * runs * run + 48);

  Defines defines{{"ALONG", along ? 1 : 0},
                  {"HEIGHT", height},
                  {"WIDTH", width},
                  {"DEPTH", depth},
                  {"PITCH", pitch},
                  {"INNER", inner_matrix.size()},
                  {"VARIES", varies ? 1 : 0},
                  {"ROWS", rows},
                  {"RUN", run},
                  {"run", run_type(run)},
                  {"RUNS", runs},
                  {"UNROLL", unroll},
                  {"PAIRED", tiles.threads > 1 && is_even ? 1 : 0},
                  {"AHEAD", tile.ahead},
                  {"BLOCKS", blocks},
                  {"GROUPS", std::clamp(65536 / registers, 1, 4)},
                  {"COPIES_MATRIX", copies_matrix ? 1 : 0},
                  {"COPIES_FLUX", copies_flux ? 1 : 0},
                  {"THREADS", threads}};
  for (const auto& [name, flux] : {std::pair<std::string, const Array&>{"IN", in}, {"OUT", out}}) {
    defines[name + "_OUTER"] = flux.strides[outer] * steps[outer];
    defines[name + "_INNER"] = flux.strides[inner] * steps[inner];
    defines[name + "_ROW"] = flux.strides[along ? lines : product.summed];
  }
  return
      [kernel = device.build({"product.okl", embedded::product_okl}, "product", {defines}),
       arguments = std::vector<Argument>{count, outer_matrix, inner_matrix,
                                         device.upload(with_pitch(product.matrices, length, pitch)),
                                         in.values, out.values}] { kernel.launch(arguments); };
}

Step with_blas(const Product& product) {
  const Array& in = product.in;
  const Array& out = product.out;
  const Device device = in.values.device();
  const int depth = in.extents[product.summed];
  const int length = out.extents[product.summed];
  const Buffer<double> matrices = device.upload(product.matrices);

  // One product takes a range of `lines`, and its batch a range of the third axis.
  const bool along = in.layout[2] == product.summed;
  const std::array<Axis, 2> others = product.other_axes();
  const bool swaps = along && others[0] == zone_axis;
  const Axis lines = others[swaps ? 0 : 1];
  const Axis batch = others[swaps ? 1 : 0];
  const Axis columns = along ? lines : product.summed;

  std::vector<Range> line_ranges = ranges_along(product, lines);
  std::vector<Range> batch_ranges = ranges_along(product, batch);
  // Where one product's lines continue into the next's, the whole batch is one product.
  const std::int64_t all_lines = std::int64_t{in.extents[lines]} * in.extents[batch];
  const auto continues = [&](const Array& flux) {
    return flux.strides[batch] == flux.strides[lines] * flux.extents[lines];
  };
  if (product.ranges[zone_axis].empty() && continues(in) && continues(out) &&
      all_lines <= std::numeric_limits<int>::max()) {
    line_ranges[0].count = static_cast<int>(all_lines);
    batch_ranges[0].count = 1;
  }

  std::vector<Step> calls;
  for (const Range& line_range : line_ranges) {
    const BatchedGemm gemm(device,
                           along ? GemmShape{length, line_range.count, depth}
                                 : GemmShape{line_range.count, length, depth, false, true},
                           GemmProvider::vendor);
    for (const Range& batch_range : batch_ranges) {
      const auto piece = [&](const Array& flux) {
        return MatrixBatch{flux.from(line_range.first * flux.strides[lines] +
                                     batch_range.first * flux.strides[batch]),
                           flux.strides[batch], leading(flux.strides[columns])};
      };
      const std::size_t size = std::size_t{1} * depth * length;
      const MatrixBatch matrix{
          matrices.slice((line_range.matrix + batch_range.matrix) * size, size)};
      calls.emplace_back([gemm, count = batch_range.count, a = along ? matrix : piece(in),
                          b = along ? piece(in) : matrix,
                          c = piece(out)] { gemm(count, 1.0, a, b, 0.0, c); });
    }
  }
  const Step all = [calls] {
    for (const Step& call : calls) call();
  };
  if (device.info().is_gpu) all();  // The library loads its kernels at their first use.
  return [graph = device.capture(all)] { graph.replay(); };
}

}  // namespace kiln::transport
