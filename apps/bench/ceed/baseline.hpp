#pragma once
#include <functional>
#include <vector>

#include "bench/bakeoff/problem.hpp"
#include "bench/ceed/context.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// Kiln's numbering of a space.
struct Nodes {
  std::span<const std::int32_t> of_elements;
  int per_element = 0;
  std::int32_t count = 0;
  int components = 1;
  Layout layout;
  /// For each node, whether a Dirichlet condition fixes it. Empty if none does.
  std::span<const std::uint8_t> fixed;
};

/// For each of Kiln's nodes, its number in another order.
using Renumbering = std::vector<std::int32_t>;

[[nodiscard]] Renumbering by_first_use(const Nodes& nodes);
/// For a box of tensor elements, with `box` of them along each axis.
[[nodiscard]] Renumbering lexicographic(const Nodes& nodes, int order,
                                        std::span<const std::int64_t> box);

/// An operator applied by libCEED, through its C interface. Its speed depends on how nodes and
/// components are numbered, so it is set up for each usual way. Several may be built at once, on
/// different threads.
class CeedBaseline {
 public:
  CeedBaseline(const LibCeed& libceed, const Nodes& nodes);

  [[nodiscard]] const CeedContext& ceed() const { return ceed_; }

  /// Adds the operator that `make` gives for a restriction, with components interleaved and apart.
  /// The arrays of the nodes need last only until these calls are done.
  void add(const std::string& name, const Renumbering& number, std::span<const double> input,
           const std::function<Handle(const Handle& restriction)>& make);

  /// Applies the operator and waits.
  void apply_once() const;

  /// Times each way and returns the fastest. Its `error` is the distance from `output` at all
  /// nodes that are not fixed. Call it once: it frees each operator after timing it.
  [[nodiscard]] Baseline measure(std::span<const double> output, int trials);

 private:
  struct Candidate {
    std::string name;
    Renumbering number;
    Layout layout;
    Handle op;
    Handle input;
    Handle output;
  };

  [[nodiscard]] double error(const Candidate& candidate, std::span<const double> output) const;
  [[nodiscard]] Stopwatch stopwatch() const;

  CeedContext ceed_;
  std::string resource_;
  Nodes nodes_;
  std::vector<std::uint8_t> fixed_;
  std::vector<Candidate> candidates_;
};

}  // namespace kiln::bench
