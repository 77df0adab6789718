#pragma once
#include <optional>

#include "basis.hpp"
#include "kiln/operator.hpp"
#include "qfunction.hpp"
#include "restriction.hpp"

struct CeedOperatorField_private {
  [[nodiscard]] bool is_active() const noexcept { return vector == CEED_VECTOR_ACTIVE; }
  [[nodiscard]] bool is_passive() const noexcept { return !vector->is_stand_in(); }
  /// The entries of its vector that Kiln uses.
  [[nodiscard]] CeedSize size() const { return static_cast<CeedSize>(restriction->get().size()); }
  /// The entries of `given`, in the order in which Kiln's operator has the field.
  [[nodiscard]] kiln::Buffer<double> values_in(CeedVector given, kiln::ceed::Access access) const;

  CeedQFunctionField declared;
  kiln::ceed::RestrictionRef restriction;
  kiln::ceed::BasisRef basis;
  kiln::ceed::VectorRef vector;
  kiln::Memory bound;  ///< What Kiln's operator has for a passive field.
  std::optional<kiln::ceed::Packing> packing;
};

/// The distinct bases of an operator's active fields.
struct CeedOperatorAssemblyData_private {
  std::vector<CeedBasis> inputs, outputs;
};

/// A QFunction with its fields, a sum of such operators, or one that Kiln made itself.
struct CeedOperator_private final : CeedObject_private {
  explicit CeedOperator_private(Ceed owner) : CeedObject_private(owner) {}
  std::string describe() override { return outline(true); }
  [[nodiscard]] std::string outline(bool has_fields);

  /// The name that it was given, or else its QFunction's.
  [[nodiscard]] const std::string& shown_name() const {
    return name.empty() && function ? function->name : name;
  }

  void set_field(const std::string& field_name, CeedElemRestriction restriction, CeedBasis basis,
                 CeedVector vector);
  /// Throws unless it is complete, and from then on refuses changes.
  void freeze();
  /// Throws if it is a sum or has no QFunction.
  void check_has_fields() const;
  /// Those of a sum, or else itself. Freezes them.
  [[nodiscard]] std::vector<CeedOperator> terms();
  /// The first active field of a side; throws if there is none.
  [[nodiscard]] const CeedOperatorField_private& active_field(bool is_output);

  /// Kiln's operator, with the present arrays of the passive inputs and the context. `y` is the
  /// active output of an application. Not for a sum.
  const kiln::Operator& prepare(CeedVector y = nullptr);
  /// An operator with the same sparsity, for which no vector or context needs a value yet.
  [[nodiscard]] kiln::Operator structure();
  /// Throws if inlined code has returned an error since the last call.
  void check_status();

  std::string name;
  kiln::ceed::QFunctionRef function;
  std::deque<CeedOperatorField_private> fields;
  std::vector<CeedOperatorField> inputs, outputs;  ///< In the QFunction's order; null until set.
  CeedInt elements = -1, points = 0;
  CeedSize input_size = -1, output_size = -1;  ///< -1 where nothing is active.
  bool is_frozen = false;

  bool is_at_points = false;
  kiln::ceed::RestrictionRef point_lists;
  kiln::ceed::VectorRef point_coordinates;

  bool is_sum = false, is_sequential = false;
  std::vector<kiln::ceed::Ref<CeedOperator_private>> kept_parts;
  std::vector<CeedOperator> parts;

  std::optional<kiln::Operator> made;
  bool are_layouts_settled = false;
  bool is_inlined = false;
  kiln::ceed::HostContext host_context;

  CeedOperatorAssemblyData_private active_bases;
  /// What `CeedOperatorLinearAssembleQFunctionBuildOrUpdate` gave last.
  kiln::ceed::VectorRef point_matrices;
  kiln::ceed::RestrictionRef point_matrix_layout;
  bool reuses_point_matrices = false, are_point_matrices_stale = true;
};

namespace kiln::ceed {

using OperatorRef = Ref<CeedOperator_private>;

[[nodiscard]] OperatorRef make_operator(Ceed ceed, CeedQFunction function);

}  // namespace kiln::ceed
