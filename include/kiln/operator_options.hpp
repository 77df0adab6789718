#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// The type `real` of an operator's kernel, and of the vectors that it acts on.
enum class Precision : std::uint8_t { fp64, fp32 };

/// How an operator's work is spread over the device. Every schedule runs on every device.
enum class Schedule : std::uint8_t {
  automatic,
  lines,    ///< A thread for each line of an element's points, or each component. For GPUs.
  threads,  ///< A thread for each element. For GPUs, at the lowest orders.
  lanes,    ///< A SIMD lane for each element. For CPUs.
  unfused,  ///< Each step is a kernel of its own. It takes any operator.
  points,   ///< A thread for each point, at order 1 with two points a side; elsewhere, `lines`.
};

/// Settings that change an operator's speed and, but for rounding, not its result. -1 and
/// `automatic` leave a setting to the tuner's remembered choice, or else to Kiln's default.
struct Tuning {
  Schedule schedule = Schedule::automatic;
  int batch = -1;         ///< Elements in a group of threads, or in a SIMD vector.
  int resident = -1;      ///< Threads that must fit on a multiprocessor; this limits registers.
  int padding = -1;       ///< 1 pads scratch arrays against bank and cache conflicts.
  int prefetch = -1;      ///< 1 asks for point data ahead of its use.
  int tensor_cores = -1;  ///< 1 contracts through the matrix units (`lines`, FP64).

  /// Reads "schedule=lines,batch=2"; settings that are not named stay open.
  [[nodiscard]] static Tuning parse(std::string_view text);
  /// The text that `parse` reads.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Tuning&) const = default;
};

struct OperatorOptions {
  Precision precision = Precision::fp64;
  /// Sums each node's contributions in a fixed order, so that results are bit-identical from run to
  /// run and at any thread count. It costs a second pass over the output.
  bool deterministic = false;
  Tuning tuning;
  /// The most shared memory that a group may use; 0 for all that the device has.
  std::size_t shared_memory_bytes = 0;
  /// Keeps the tables of bases that are no tensor product out of the kernel's text, so that one
  /// build serves all tables of a shape, such as those of a cell's facets.
  bool tables_as_data = false;
};

}  // namespace kiln
