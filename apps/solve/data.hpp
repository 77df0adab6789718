#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/forms.hpp"
#include "solve/expression.hpp"

namespace kiln::solve {

/// The values that an expression may take. NaN and the infinities are never among them.
enum class Range : std::uint8_t { finite, not_negative };

/// An expression whose value is in range at every quadrature point.
struct CheckedData {
  Coefficient coefficient;
  /// For each element or face, whether the value is above zero at one of its points.
  std::vector<bool> positive;
};

/// Evaluates a user's expressions on a mesh. A value out of range is an error that names the
/// option, the position and the element.
class DataChecker {
 public:
  DataChecker(Mesh mesh, Function geometry);

  /// The value of an expression that does not depend on position.
  [[nodiscard]] double constant(const Expression& expression, Range range) const;

  [[nodiscard]] CheckedData on_elements(const Expression& expression, Range range) const;
  [[nodiscard]] CheckedData on_elements(const Expression& expression, Range range,
                                        std::span<const std::int32_t> elements) const;
  [[nodiscard]] CheckedData on_faces(const Expression& expression, Range range,
                                     std::span<const Face> faces) const;

  /// The values at `positions`, unchecked.
  [[nodiscard]] std::vector<double> at(const Expression& expression,
                                       const std::vector<Position>& positions) const;

  /// The finite values at the tensor grid of `points` on each face, in the order of `face_nodes`.
  [[nodiscard]] std::vector<double> values_on_faces(const Expression& expression,
                                                    std::span<const Face> faces,
                                                    std::span<const double> points) const;

 private:
  /// `faces` are those that `geometry` lies on, or none if it lies on all the elements.
  [[nodiscard]] CheckedData check(const Expression& expression, Range range,
                                  const Function& geometry, std::span<const Face> faces) const;
  /// A face whose `local` is negative stands for its whole element.
  [[nodiscard]] std::vector<double> values_on(const Expression& expression, Range range,
                                              std::span<const Face> faces,
                                              std::span<const double> points) const;

  Mesh mesh_;
  Function geometry_;
};

/// A plain number stays one, so that a new one needs no new kernel.
[[nodiscard]] Coefficient coefficient_of(const Expression& expression);

/// `components` numbers for each element of `space`, seen at its points.
[[nodiscard]] Space element_constants(const Space& space, int components);

/// The tensor grid of `points` on the face `local` of the reference element, in the order of
/// `face_nodes`; if `local` is negative, in the whole element.
[[nodiscard]] std::vector<Position> face_grid(int dimension, int local,
                                              std::span<const double> points);

/// Whether a place in the mesh has a z other than 0.
[[nodiscard]] bool spans_space(const Mesh& mesh);

/// Such as "(0.5, 1) in element 7".
[[nodiscard]] std::string describe_place(const Mesh& mesh, std::int32_t element,
                                         const Position& position);

}  // namespace kiln::solve
