#pragma once
#include <cstdint>
#include <vector>

#include "engine/restriction_state.hpp"

namespace kiln::engine {

/// Sums values into nodes, each node's in a fixed order.
class SlotSum {
 public:
  SlotSum() = default;
  /// Value i belongs to node `nodes[i]`. With `every_node`, nodes that get no value are visited
  /// too.
  SlotSum(const Restriction& restriction, Precision precision,
          const std::vector<std::int32_t>& nodes, bool every_node);

  /// Room for the values, as [value][component].
  [[nodiscard]] const Memory& values() const noexcept { return values_; }
  void run(const Memory& y, bool add) const;

 private:
  Kernel kernel_;
  Memory values_;
  NodeSlots sorted_;
  int components_ = 1;
  int node_stride_ = 1;
  std::int64_t component_stride_ = 0;
};

/// The transpose of a restriction, as a second pass over values stored element by element.
[[nodiscard]] SlotSum element_sum(const Restriction& restriction, Precision precision);

/// Elements that one launch works through, after all those before them.
struct Stretch {
  int first = 0;
  int count = 0;
  int ranges = 1;  ///< `lanes`: how many threads share them.
};

/// How CPU threads add into shared nodes with neither atomics nor a pass of zeroing. Each takes a
/// range of batches and owns the nodes above all that earlier ranges reach. It zeroes those as it
/// gets to them, and spills what it has for lower nodes, to be added when all threads are done.
/// That is right for any numbering, and spills little when nodes are numbered in order of first
/// use.
struct ScatterRanges {
  /// For each batch, and for the end: one past the highest node that earlier batches reach, and the
  /// values that they spill.
  Buffer<std::int32_t> marks;
  SlotSum spill;
};

/// `sharers` are all the outputs that add into these nodes, `restriction` among them.
[[nodiscard]] ScatterRanges plan_ranges(const Restriction& restriction,
                                        const std::vector<Restriction>& sharers,
                                        Precision precision, int lanes, const Stretch& stretch);

/// The entries of a vector that atomic additions need zeroed: `count` in each of `blocks` blocks.
struct SharedEntries {
  std::int64_t count = 0;
  int blocks = 1;
  std::int64_t pitch = 0;
};

[[nodiscard]] SharedEntries shared_entries(const Restriction& restriction);

/// The kernel `zero_blocks` of kernels/scatter.okl, which takes the members of `SharedEntries`.
[[nodiscard]] Kernel build_zero_blocks(const Device& device, Precision precision);

}  // namespace kiln::engine
