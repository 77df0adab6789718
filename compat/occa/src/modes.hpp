#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "kiln/build.hpp"
#include "occa/json.hpp"

// How OCCA's names and properties map to Kiln's. The `kiln` command shares this with libocca, so
// that it fills the cache with the very entries that a program will ask for.
namespace occa::detail {

struct Mode {
  std::string name;     ///< As OCCA spells it: "CUDA".
  std::string backend;  ///< As Kiln spells it: "cuda".
  bool is_cpu = false;

  [[nodiscard]] bool has_platforms() const { return backend == "opencl" || backend == "sycl"; }
};

/// Takes either spelling, in any case. A name that OCCA lacks stands for itself.
[[nodiscard]] Mode mode_named(std::string_view name);

/// `props`, with its block `modes/<mode>` laid over the rest.
[[nodiscard]] json for_mode(const json& props, const Mode& mode);

/// The Kiln device for the keys `device_id` and `platform_id`, such as "cuda:1".
[[nodiscard]] std::string device_name(const Mode& mode, const json& props);

/// The options that OCCA's kernel properties and environment variables stand for.
[[nodiscard]] kiln::BuildOptions build_options(const Mode& mode, const json& props);

/// The value of an environment variable; empty if it is not set.
[[nodiscard]] std::string environment(const std::string& name);

/// The folders in an environment variable, which colons separate.
[[nodiscard]] std::vector<std::string> search_path(const std::string& name);

}  // namespace occa::detail
