#include "okl/dialects/dialect.hpp"
#include "okl/passes/dialect_passes.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view heap = R"(struct kiln_heap {
  void* block;
  explicit kiln_heap(unsigned long bytes) : block(__builtin_malloc(bytes + 4096)) {
    if (!block) __builtin_trap();
  }
  ~kiln_heap() { __builtin_free(block); }
  void* aligned(unsigned long to) { return (char*)block + (-(unsigned long)block & (to - 1)); }
};
)";

// An entry's second argument, which on a CPU counts threads, is the device's number here.
constexpr std::array intrinsics{
    Intrinsic{"launch",
              "if (const long long kiln_groups = $2; kiln_groups > 0) $0($10, kiln_groups, "
              "kiln_threads)"},
    Intrinsic{"target_threads",
              "#pragma omp target teams distribute parallel for device($0) collapse($1)$2"},
    Intrinsic{"target_lanes",
              "#pragma omp target teams distribute parallel for simd device($0) collapse($1)$2"},
    Intrinsic{"device_pointers", " is_device_ptr($*)"},
    Intrinsic{"no_clause", ""},
    Intrinsic{"member", "[](auto&& kiln_whole) -> auto& { return $1; }($0)"},
    Intrinsic{"heap", "kiln_heap $0($1)", {heap}},
    Intrinsic{"trap", "__builtin_trap()"},
    Intrinsic{"prefetch", "((void)($0))"},
};

}  // namespace

const Dialect& omp_target_dialect() {
  static const Dialect dialect = [] {
    Dialect target = cpu_dialect();
    target.name = "omp-target";
    target.has_separate_memory = true;
    target.array_alignment = 0;
    target.constant = target.global = "#pragma omp declare target\nstatic ";
    target.after_global = "#pragma omp end declare target\n";
    target.intrinsics = intrinsics;
    target.base = &cpu_dialect();
    target.finish = [](Program& program, std::vector<Function*>& functions) {
      fit_to_native_vectors(program, functions);
      map_to_target_regions(program, functions);
    };
    return target;
  }();
  return dialect;
}

}  // namespace kiln::okl
