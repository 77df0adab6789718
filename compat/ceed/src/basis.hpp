#pragma once
#include <map>
#include <optional>

#include "kiln/evaluator.hpp"
#include "vector.hpp"

struct CeedBasis_private final : CeedObject_private {
  explicit CeedBasis_private(Ceed owner) : CeedObject_private(owner) {}
  ~CeedBasis_private() override;
  std::string describe() override;

  [[nodiscard]] const kiln::Basis& get() const {
    return made.value();
  }  // NOLINT(bugprone-unchecked-optional-access)
  /// The numbers at a point, of all components. Throws if the basis cannot be evaluated so.
  [[nodiscard]] CeedInt size_of(CeedEvalMode mode) const;
  /// A whole element's matrix, kept for as long as the basis lives.
  [[nodiscard]] const std::vector<double>& matrix(CeedEvalMode mode);
  /// One entry of that matrix, which a tensor basis gives without forming it.
  [[nodiscard]] double entry(CeedEvalMode mode, int quantity, int point, int node);

  std::optional<kiln::Basis> made;
  CeedInt components = 0;
  CeedElemTopology topology = CEED_TOPOLOGY_LINE;
  /// As they were given; those of a tensor basis are along one axis.
  std::vector<double> points, weights, line_values, line_derivatives;
  std::map<CeedEvalMode, std::vector<double>> matrices;

  std::optional<kiln::Evaluator> evaluator;
  /// For the counts of points that `CeedBasisApplyAtPoints` had last.
  struct AtPoints {
    std::vector<CeedInt> starts;
    kiln::ElementPoints points;
    kiln::Evaluator evaluator;
  };
  std::optional<AtPoints> at_points;
};

namespace kiln::ceed {

using BasisRef = Ref<CeedBasis_private>;

[[nodiscard]] BasisRef make_basis(Ceed ceed, const Basis& basis, CeedInt components,
                                  CeedElemTopology topology);

[[nodiscard]] Evaluation evaluation_of(CeedEvalMode mode);

/// `count` numbers that the caller passed; zeros for a null pointer.
[[nodiscard]] std::vector<double> numbers(const double* values, std::size_t count);

}  // namespace kiln::ceed
