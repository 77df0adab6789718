#pragma once
#include <optional>
#include <string>
#include <vector>

#include "kiln/evaluator.hpp"
#include "kiln/field.hpp"
#include "kiln/point_function.hpp"

namespace kiln::engine {

/// The inputs or the outputs of an operator.
struct FieldList {
  std::vector<Field> fields;
  /// Inputs that count as zero, or outputs that are dropped. Assembly picks fields by this.
  std::vector<bool> is_skipped;
  std::size_t active_size = 0;

  [[nodiscard]] bool uses_vector(std::size_t field) const {
    return !is_skipped[field] && fields[field].restriction;
  }
  /// The numbers that the active fields have at a point.
  [[nodiscard]] int active_entries() const;
  /// For each field, the first with the same vector, and that vector's type. A kernel holds for as
  /// long as this does.
  [[nodiscard]] std::vector<std::pair<std::size_t, ElementType>> sharing() const;
};

/// What an operator computes, checked, with no word on how.
struct Definition {
  PointFunction function;
  FieldList in;
  FieldList out;
  std::optional<ElementPoints> points;
  Precision precision = Precision::fp64;
  Device device;
  /// The basis that leads the others: an active field's, if there is one.
  std::optional<Basis> basis;
  std::int32_t elements = 0;
  int points_per_element = 0;  ///< 0 at `points`.
  std::size_t all_points = 0;

  /// Such as "input 2 of 'mass'".
  [[nodiscard]] std::string name_of(const FieldList& side, std::size_t field) const;
  /// Throws unless `values` can be that field's own vector.
  void check_values(const FieldList& side, std::size_t field, const Memory& values) const;
  /// Throws unless these can be the active vectors.
  void check_vectors(const Memory& x, const Memory& y) const;
};

/// Whether an input has a vector of its own, and one value for all of an element's points. `define`
/// gives a stored input with one node this form.
[[nodiscard]] bool is_constant(const Field& field);

/// Throws, naming the field, where the fields do not make an operator.
[[nodiscard]] Definition define(PointFunction function, FieldList inputs, FieldList outputs,
                                std::optional<ElementPoints> points, Precision precision);

}  // namespace kiln::engine
