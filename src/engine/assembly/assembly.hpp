#pragma once
#include <span>

#include "engine/assembly/element_matrices.hpp"
#include "engine/unfused/element_map.hpp"

namespace kiln::engine {

/// The entries of one operator that is not a sum. Its callers have checked the vectors.
class Assembly {
 public:
  explicit Assembly(OperatorState& owner);

  /// The components that all active fields have; throws unless they agree.
  [[nodiscard]] int block_size() const;
  void diagonal(const Memory& result, Update update);
  void add_point_blocks(const Memory& result);

  /// `coo_values` gives their columns one after another.
  [[nodiscard]] const ElementMatrices& matrices() const noexcept { return matrices_; }
  [[nodiscard]] std::size_t coo_size() const;
  void coo_pattern(std::int32_t* rows, std::int32_t* columns) const;
  void coo_values(const Memory& values);

 private:
  /// The entries of the elements' matrices that belong to a result, column by column.
  struct Selection {
    std::vector<std::size_t> starts;
    Buffer<std::int32_t> places;
    ElementMap to_result;
  };

  [[nodiscard]] Selection select(int block_size) const;
  /// For any operator. Blocks of size 1 are the diagonal.
  void add_selected(int block_size, const Memory& result);
  /// The same, much sooner, for a twin on one space. Returns false for any other operator.
  bool add_by_blocks(int columns, const Memory& result);
  /// Runs a fused program for each pair of quantities that the operator couples.
  void run_pairs(const Program& program, Call call, const Memory& result, Update update) const;

  OperatorState& owner_;
  Steps steps_;
  ElementMatrices matrices_;
  std::array<std::optional<Selection>, 2> selections_;  ///< For the diagonal, and for blocks.
};

}  // namespace kiln::engine
