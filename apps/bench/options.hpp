#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/operator_options.hpp"

namespace kiln::bench {

/// The command line. An empty list leaves the choice to each benchmark.
struct Options {
  std::string benchmarks;
  std::string device;
  std::string orders;
  std::string dofs;
  std::string elements;
  std::string mesh;
  int dimension = 3;
  std::string precision_name = "fp64";
  int trials = 10;

  std::string geometry = "stored";
  bool mass_term = false;
  bool deterministic = false;
  std::vector<std::string> tunings;
  bool tune = false;
  std::string variants;
  std::string kernels;
  std::string cells;
  std::string storages;

  bool apply_only = false;
  bool jacobi = false;
  std::int64_t iterations = 0;
  bool startup = false;

  std::string libceed;
  std::string libceed_resource;

  bool json = false;
  std::string report;

  /// The long names of the options that the command line has.
  std::vector<std::string> given;

  [[nodiscard]] bool has(std::string_view option) const {
    return std::ranges::count(given, option) > 0;
  }
  [[nodiscard]] Precision precision() const {
    const bool single =
        precision_name == "fp32" || precision_name == "float" || precision_name == "single";
    return single ? Precision::fp32 : Precision::fp64;
  }
};

}  // namespace kiln::bench
