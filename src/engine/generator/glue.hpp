#pragma once
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/generator/code.hpp"
#include "engine/generator/generator.hpp"
#include "engine/generator/tables.hpp"

namespace kiln::engine {

/// The names by which a kernel's text refers to one channel's vector.
struct Operand {
  std::string map;
  std::string indices;
  std::string values;
  std::string add;  ///< Outputs only: whether to add rather than overwrite.

  /// The first three arguments of a step that gathers or scatters.
  [[nodiscard]] std::string arguments() const { return map + ", " + indices + ", " + values; }
};

/// The names of the arrays of `Patches`.
struct PatchNames {
  std::string firsts, nodes, runs, slots;
};

/// A kernel in the making. A schedule writes `body`, the inside of the loop over groups; each
/// parameter, constant and table is declared when the schedule first asks for its name.
class Glue {
 public:
  Glue(const Plan& for_plan, const Mapping& for_mapping);

  const Plan& plan;
  const Mapping& mapping;
  Code body{2};

  void define(const std::string& macro, const Define& value) { macros_[macro] = value; }
  std::string parameter(const std::string& type, const std::string& name, Binder binder);

  std::string elements();
  Operand input(int channel);
  Operand output(int channel);
  PatchNames patches(const Channel& channel);
  /// An expression for a component of a constant input in element `e`.
  std::string constant_input(int channel, int component);

  /// The offset of `values` in `kiln_tables`.
  int table(const std::vector<double>& values) { return tables_.add(values); }
  /// Names of `kiln_Matrix` constants.
  std::string matrix(const Matrix& matrix);
  std::string to_points(const Channel& channel);
  std::string to_nodes(const Channel& channel, int direction);
  std::string derivative(bool transposed);
  /// A parameter that points at `matrix`, for threads that each read another entry; constant memory
  /// would serve them one by one.
  std::string matrix_in_memory(const Matrix& matrix);
  std::string numbers_in_memory(const std::vector<std::int32_t>& numbers);

  /// The head of the loop over a GPU's groups of `threads`, which take `count` elements in batches.
  /// To be asked for once the body is complete.
  [[nodiscard]] std::string loop_over_groups(const std::string& count, int threads);
  /// Writes what a thread does before it adds to shared nodes.
  void await_zeros();
  /// Writes what ends an energy kernel whose threads each hold an `@exclusive double energy`.
  void add_group_energy(int threads);

  /// `loop` is the head of the loop over groups, and `steps` the schedule's files.
  Generated finish(const std::string& loop, std::vector<Source> steps);

 private:
  std::string constant(const std::string& type, const std::string& prefix,
                       const std::string& value);
  Operand indexed_operand(const Restriction& restriction);
  std::string local_map(const RestrictionState& map, const LocalLayout& layout,
                        std::int64_t element_stride);

  Defines macros_;
  std::vector<std::string> declarations_;
  std::vector<Binder> binders_;
  std::map<std::string, std::string> constant_names_;
  Code constants_{2};
  std::vector<Restriction> indexed_;
  std::vector<Restriction> patched_;
  std::vector<std::vector<std::int32_t>> lists_;
  Tables tables_;
  bool has_stages_ = groups_in_stage(plan, mapping) > 0;
  Code before_body_{2};
};

/// A basis's one-dimensional matrices.
[[nodiscard]] Matrix interpolation_of(const Basis& basis);
[[nodiscard]] Matrix derivative_of(const Basis& basis);

/// From values at the points to derivatives there, or the transpose.
[[nodiscard]] Matrix derivative_at_points(const Quadrature& rule, bool transposed);

/// The scalar type of a channel's vector, as the kernel spells it.
[[nodiscard]] std::string entry_type(const Channel& channel);

[[nodiscard]] Generated write_lines_kernel(Glue& glue);
[[nodiscard]] Generated write_points_kernel(Glue& glue);
[[nodiscard]] Generated write_batch_kernel(Glue& glue);
[[nodiscard]] Generated write_dense_lanes_kernel(Glue& glue);
[[nodiscard]] Generated write_dense_group_kernel(Glue& glue);

}  // namespace kiln::engine
