#pragma once
#include <array>
#include <span>
#include <string_view>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// How a dialect spells a built-in function (see tree/builtins.hpp).
///
/// In a pattern, `$0`, `$1`... are the arguments, `$*` all of them, `$T` the result's type and
/// `$N` the number of threads in the group. One whose result is a vector is first sought as
/// `NAME_vector`. `splat` fills a vector from a scalar.
struct Intrinsic {
  std::string_view name;
  std::string_view pattern;
  /// Definitions that the pattern needs. Each is printed once, and only if it is used.
  std::array<std::string_view, 2> support{};
};

/// A target language, as data for the one printer. A difference in structure is a pass.
/// In patterns, `$0`, `$1`... stand for what each comment lists.
struct Dialect {
  std::string_view name;
  bool is_gpu = false;          ///< Whether parallel loops become a grid of groups of threads.
  bool has_threads = false;     ///< For a CPU: whether groups run on several threads.
  bool is_okl = false;          ///< Whether attributes are printed, as for `--dump-passes`.
  bool is_interpreted = false;  ///< Whether the result is a tree with its loops, and no text.
  /// For a CPU dialect: whether code outside the @outer loops is cut off from device memory.
  bool has_separate_memory = false;
  /// For a GPU dialect: whether one thread runs all of a group that would need a barrier.
  bool avoids_barriers = false;
  std::string_view preamble;

  // Types.
  std::array<std::string_view, 12> scalars{
      // By ScalarKind.
      "void", "bool",         "char",      "unsigned char",      "short", "unsigned short",
      "int",  "unsigned int", "long long", "unsigned long long", "float", "double"};
  std::string_view long_suffix = "LL";
  std::string_view vector_name = "kiln_$0";  ///< OKL's name; the scalar type; stored lanes.
  /// The vector's name; its scalar type; stored lanes; bytes; alignment; the scalar's bytes.
  std::string_view vector_definition;
  std::string_view vector_support;           ///< Printed before the first vector's definition.
  std::string_view compound = "$0{$1}";      ///< A struct or vector as a value: type; parts.
  std::string_view empty_list;               ///< What stands in braces that set all to zero.
  std::array<std::string_view, 5> spaces{};  ///< By AddressSpace, each with its trailing space.
  std::string_view restrict_keyword = "__restrict__";
  std::string_view aligned = "alignas($0) ";
  std::size_t array_alignment = 0;  ///< For a function's arrays and vectors of that size or more.

  // Declarations. Each is a prefix, with its trailing space.
  std::string_view helper;
  std::string_view inline_helper;
  std::string_view device_function;
  std::string_view launch_bounds;             ///< Threads in a group; then along x, y and z.
  std::string_view launch_bounds_min;         ///< Threads in a group; groups on a compute unit.
  std::string_view sub_group_size;            ///< The lanes that @simd_length asks for.
  std::int64_t max_axis_threads = INT64_MAX;  ///< Groups times threads, along an axis of a launch.
  /// A host function to follow each device function, which is then called `$0_body`: the entry's
  /// name; its parameters as references, each after a comma; their names; `sub_group_size`.
  std::string_view launcher;
  /// For a launcher that is itself the kernel, and so takes its parameters by value: the type in
  /// which a struct, a vector or a bool of type $0 travels as bytes.
  std::string_view opaque_value;
  std::string_view parameter_attribute;   ///< After each parameter of a device function: its index.
  std::string_view last_parameters;       ///< Of a device function.
  std::string_view constant;              ///< Of a `const` table at file scope.
  bool constant_drops_const = false;      ///< So that the vendor's compiler reads it, not folds it.
  std::size_t constant_limit = SIZE_MAX;  ///< Bytes; tables past it are ordinary variables.
  std::string_view global;                ///< Of any other variable at file scope.
  std::string_view after_global;          ///< Follows each variable at file scope.
  std::string_view shared;
  std::size_t static_shared_limit = SIZE_MAX;  ///< Past it, a launch asks for the memory.
  std::string_view dynamic_shared;  ///< Declares that memory, of $0 bytes, as `kiln_shared`.

  // Statements.
  std::array<std::string_view, 3> barriers{};  ///< By Fence.
  std::string_view unroll;                     ///< A count.
  std::string_view unroll_fully;               ///< If empty, `unroll` is given a count.
  std::string_view simd;                       ///< Before a loop whose iterations are independent.
  std::string_view simd_with_arrays;           ///< The same, if its body declares arrays.
  std::string_view critical;                   ///< Before a block that one thread runs at a time.

  // Functions.
  std::string_view math_prefix;
  std::string_view float_suffix = "f";
  std::span<const Intrinsic> intrinsics;
  const Dialect* base = nullptr;  ///< Where an intrinsic that is missing here is sought.
  std::string_view reserved;      ///< Names that variables must avoid, between spaces.

  /// The dialect's own pass, run last on the functions to be printed (callees first).
  void (*finish)(Program& program, std::vector<Function*>& functions) = nullptr;

  /// Null if it has none.
  [[nodiscard]] const Intrinsic* find_intrinsic(std::string_view function) const;
};

[[nodiscard]] const Dialect& okl_dialect();
[[nodiscard]] const Dialect& serial_dialect();
[[nodiscard]] const Dialect& cpu_dialect();
/// The same with no OpenMP runtime, for the kernels that are built with Kiln.
[[nodiscard]] const Dialect& prebuilt_cpu_dialect();
[[nodiscard]] const Dialect& cuda_dialect();
[[nodiscard]] const Dialect& hip_dialect();
[[nodiscard]] const Dialect& sycl_dialect();
/// SYCL with no host code: each kernel is a free function.
[[nodiscard]] const Dialect& sycl_online_dialect();
[[nodiscard]] const Dialect& opencl_dialect();
/// OpenCL with no barrier, for PoCL on a CPU.
[[nodiscard]] const Dialect& pocl_dialect();
[[nodiscard]] const Dialect& omp_target_dialect();
[[nodiscard]] const Dialect& metal_dialect();

}  // namespace kiln::okl
