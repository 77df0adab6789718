#include "la/assemble.hpp"

#include <algorithm>

#include "engine/assembly/assembly.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::la {
namespace {

/// The rows that one output of one part gives: `count` of them from `first` on, by element, node
/// and, unless a block takes them all, component.
struct Rows {
  const engine::ElementMatrices* matrices;
  std::size_t output;
  const double* values;
  std::int64_t first, count;
  int per_element, per_node;
};

class Assembler {
 public:
  Assembler(const ElementValues& values, const Components& components)
      : size_(components.count), stride_(components.are_interleaved ? size_ : 1) {
    for (std::size_t index = 0; const Operator& part : values.owner().parts()) {
      const double* const next = values.of_part(index++);
      const engine::ElementMatrices& matrices = part.state().assembly().matrices();
      for (std::size_t output = 0; output < matrices.outputs().size(); ++output) {
        const Restriction& map = matrices.outputs()[output];
        require(map.state().starts.empty(), "an operator on lists of points cannot be assembled");
        const int per_node = map.components() / size_, each = map.nodes_per_element() * per_node;
        rows_.push_back({&matrices, output, next, total_, std::int64_t{each} * map.element_count(),
                         each, per_node});
        total_ += rows_.back().count;
      }
    }
  }

  /// The node of each of the elements' rows.
  [[nodiscard]] std::vector<std::int32_t> nodes() const {
    auto nodes = filled_vector<std::int32_t>(total_);
    for (const Rows& rows : rows_) {
      const engine::RestrictionState& map = rows.matrices->outputs()[rows.output].state();
      in_parallel(map.elements, 4096, [&](std::int64_t first, std::int64_t end) {
        for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
          for (int i = 0; i < rows.per_element; ++i) {
            nodes[rows.first + std::int64_t{e} * rows.per_element + i] =
                node_of(map, e, i / rows.per_node, i % rows.per_node);
          }
        }
      });
    }
    return nodes;
  }

  void add_row(std::int64_t index, RowWriter& writer) const {
    const Rows& rows = *std::ranges::find_if(
        rows_, [&](const Rows& other) { return index < other.first + other.count; });
    const engine::ElementMatrices& matrices = *rows.matrices;
    const auto e = static_cast<std::int32_t>((index - rows.first) / rows.per_element);
    const auto row = static_cast<int>((index - rows.first) % rows.per_element);
    for (int i = 0; i < size_; ++i) {
      const double* value = rows.values + matrices.place(rows.output, e, row / rows.per_node,
                                                         row % rows.per_node + i);
      for (const Restriction& input : matrices.inputs()) {
        const engine::RestrictionState& map = input.state();
        for (int node = 0, count = map.nodes_per_element(); node < count; ++node) {
          for (int c = 0; c < map.components; c += size_) {
            double* const sums = writer.at(node_of(map, e, node, c)) + std::ptrdiff_t{i} * size_;
            for (int j = 0; j < size_; ++j, value += matrices.column_size()) sums[j] += *value;
          }
        }
      }
    }
  }

 private:
  [[nodiscard]] std::int32_t node_of(const engine::RestrictionState& map, std::int32_t e, int node,
                                     int component) const {
    const auto entry = static_cast<std::int32_t>(map.position(e, node, component));
    return stride_ == 1 ? entry : entry / stride_;
  }

  int size_, stride_;
  std::vector<Rows> rows_;
  std::int64_t total_ = 0;
};

}  // namespace

ElementValues::ElementValues(Operator a)
    : a_(std::move(a)), values_(a_.device().allocate<double>(a_.coo_size())) {
  a_.coo_values(values_);
  if (values_.is_host_accessible()) {
    a_.device().finish();
    return;
  }
  copy_ = filled_vector<double>(values_.size());
  std::exchange(values_, {}).read(copy_);
}

const double* ElementValues::of_part(std::size_t part) const {
  const double* first = copy_.empty() ? values_.data() : copy_.data();
  const std::vector<Operator> parts = a_.parts();
  for (const Operator& earlier : std::span(parts).first(part)) first += earlier.coo_size();
  return first;
}

BlockSparse assemble(const ElementValues& values, const Components& components) {
  const Operator& a = values.owner();
  require(std::max(a.input_size(), a.output_size()) <= INT32_MAX,
          "an assembled matrix has fewer than 2^31 rows and columns");
  const int size = components.count;
  const auto row_count = static_cast<std::int32_t>(a.output_size() / size);
  const Assembler assembler(values, components);
  const Buckets rows(assembler.nodes(), row_count);
  const auto write = [&](std::int32_t node, RowWriter& writer) {
    for (const std::int64_t row : rows.of(node)) assembler.add_row(row, writer);
  };
  return {by_rows(row_count, static_cast<std::int32_t>(a.input_size() / size), write, size * size),
          size, size};
}

}  // namespace kiln::la
