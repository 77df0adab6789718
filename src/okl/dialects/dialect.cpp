#include "okl/dialects/dialect.hpp"

namespace kiln::okl {
namespace {

std::vector<const Dialect*> all_dialects() {
  return {&serial_dialect(), &cpu_dialect(),    &cuda_dialect(),       &hip_dialect(),
          &sycl_dialect(),   &opencl_dialect(), &omp_target_dialect(), &metal_dialect()};
}

}  // namespace

const Intrinsic* Dialect::find_intrinsic(std::string_view function) const {
  for (const Intrinsic& intrinsic : intrinsics) {
    if (intrinsic.name == function) return &intrinsic;
  }
  return base != nullptr ? base->find_intrinsic(function) : nullptr;
}

const Dialect& okl_dialect() {
  static constexpr std::array intrinsics{Intrinsic{"splat", "($T)($0)"}};
  static const Dialect dialect{
      .name = "okl",
      .is_okl = true,
      .vector_name = "$0",
      .restrict_keyword = "@restrict",
      .inline_helper = "inline ",
      .shared = "@shared ",
      .barriers = {"@barrier", "@barrier(\"local\")", "@barrier(\"warp\")"},
      .unroll = "#pragma unroll $0",
      .unroll_fully = "#pragma unroll",
      .intrinsics = intrinsics,
  };
  return dialect;
}

const Dialect* find_dialect(std::string_view name) {
  static constexpr std::array interpreted{Intrinsic{"start_copy"}, Intrinsic{"finish_copies"}};
  static const Dialect check{
      .name = "check", .is_gpu = true, .is_interpreted = true, .intrinsics = interpreted};
  if (name == check.name) return &check;
  if (name == sycl_online_dialect().name) return &sycl_online_dialect();
  if (name == prebuilt_cpu_dialect().name) return &prebuilt_cpu_dialect();
  if (name == pocl_dialect().name) return &pocl_dialect();
  for (const Dialect* dialect : all_dialects()) {
    if (dialect->name == name) return dialect;
  }
  return nullptr;
}

std::vector<std::string_view> dialect_names() {
  std::vector<std::string_view> names;
  for (const Dialect* dialect : all_dialects()) names.push_back(dialect->name);
  return names;
}

}  // namespace kiln::okl
