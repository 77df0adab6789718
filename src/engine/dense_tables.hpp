#pragma once
#include <array>
#include <map>
#include <vector>

#include "engine/bernstein.hpp"
#include "engine/plan.hpp"

namespace kiln::engine {

/// A dense channel's way between its nodes and the points.
struct Stack {
  int nodes = 0;
  int quantities = 0;       ///< At each point; 0 for a channel with no basis.
  int first_direction = 0;  ///< That of the first quantity.
  /// A row for each quantity at each point.
  Matrix matrix;
  /// In its place: sparse steps from an input's nodes to those rows, or back for an output.
  std::vector<SparseStep> steps;
  /// A passive input that is the same at all points, and has the rows of one.
  bool is_uniform = false;
  /// For a diagonal, the quantity of each pair of directions that the operator couples.
  std::map<std::pair<int, int>, int> pairs;

  /// Whether it has both. The steps then lead to a gradient's coefficients in the space of one
  /// order less, as [coefficient][quantity], and the matrix has a row of them for each point.
  [[nodiscard]] bool is_lowered() const { return !steps.empty() && !matrix.entries.empty(); }
  [[nodiscard]] int coefficients() const { return is_lowered() ? matrix.columns * quantities : 0; }
  [[nodiscard]] std::size_t products() const {
    return matrix.entries.size() * (is_lowered() ? quantities : 1);
  }
};

/// The points at which a dense plan calls its function: those of its rule, or fewer places that
/// give the same result, where the function is linear and the same throughout an element.
struct DenseTables {
  int points = 0;
  std::vector<double> weights;               ///< Empty if they are all 1.
  std::array<std::vector<Stack>, 2> stacks;  ///< Of the inputs' channels, and of the outputs'.
  bool has_steps = false;  ///< Whether the places are coefficients, reached by steps alone.
};

[[nodiscard]] std::shared_ptr<const DenseTables> dense_tables(const Plan& plan);

/// The directions of the quantities that a side has in one block of a diagonal.
[[nodiscard]] std::vector<int> directions_of(const Side& side, int block);

}  // namespace kiln::engine
