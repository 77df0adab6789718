#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "bench/bakeoff/cases.hpp"
#include "bench/bakeoff/reference.hpp"
#include "bench/bakeoff/timed_solver.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// The host's side of a case: its nodes, and an input that is random but zero where it is fixed.
class CaseData {
 public:
  explicit CaseData(const Case& c);
  CaseData(const CaseData&) = delete;
  CaseData& operator=(const CaseData&) = delete;

  [[nodiscard]] const Discretisation& discretisation() const { return discretisation_; }
  [[nodiscard]] const std::vector<double>& input() const { return input_; }
  /// The entries of a vector that a Dirichlet condition fixes.
  [[nodiscard]] const std::vector<std::int32_t>& fixed() const { return fixed_; }

 private:
  std::shared_ptr<const Grid> grid_;
  std::vector<std::int32_t> local_nodes_;
  Discretisation discretisation_;
  std::vector<double> input_;
  std::vector<std::int32_t> fixed_;
};

/// A case's operator, made as any user would make it. In a BK, `joined` may join the elements'
/// copies of each node.
[[nodiscard]] Operator make_operator(const Device& device, const Case& c,
                                     const GatherScatter& joined = {});

/// A case that is built and checked against the reference. Several may be prepared at once.
class PreparedCase {
 public:
  /// Throws if the result is wrong.
  PreparedCase(Device device, Case c, const Options& options);

  [[nodiscard]] const std::vector<double>& output() const { return output_; }

  /// Runs the tuner on its operator, and checks the winner.
  void tune();

  /// Times it. The device should have nothing else to do.
  [[nodiscard]] Run measure() const;

 private:
  void check();

  Device device_;
  Case case_;
  const Options* options_;
  CaseData data_;
  Memory x_;
  Memory y_;
  std::optional<Operator> operator_;  ///< Absent in the variants that do without one.
  std::optional<TimedSolver> solver_;
  Action apply_;
  KernelResources resources_;
  std::string setting_;
  std::vector<double> output_;
  double error_ = 0;
};

}  // namespace kiln::bench
