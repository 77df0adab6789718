#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bench/bakeoff/reference.hpp"
#include "bench/measure/library.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// An installed libCEED and the resource to use, such as "/gpu/cuda/gen".
struct LibCeed {
  static constexpr const char* gpu_resource = "/gpu/cuda/gen";
  static constexpr const char* cpu_resource = "/cpu/self/avx/blocked";

  /// Throws if the library does not load, or cannot provide the resource.
  LibCeed(std::string install_prefix, std::string resource_name);

  std::string prefix;
  std::string resource;
  Library library;
};

/// A bake-off problem applied by libCEED, through its C interface and gallery point functions.
/// Its speed depends on how nodes and components are numbered, so it is set up for each usual way.
/// Several may be built at once, on different threads. The discretisation's arrays need not last.
class CeedBaseline {
 public:
  /// `box` holds the elements along each axis if the mesh is a box, and is empty otherwise.
  CeedBaseline(const LibCeed& libceed, const Discretisation& discretisation,
               std::span<const std::int64_t> box, std::span<const double> input);
  ~CeedBaseline();

  /// Applies the operator and waits.
  void apply_once() const;

  /// Times each numbering and returns the fastest. Its `error` is the distance from `output` at all
  /// nodes that are not fixed. Call it once: it frees each operator after timing it.
  [[nodiscard]] Baseline measure(std::span<const double> output, int trials);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kiln::bench
