#pragma once
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/device.hpp"

namespace kiln {

/// What became of one setting in a search.
struct TuningTrial {
  std::string setting;
  double seconds = 0;
  std::string rejection;  ///< Why the setting could not be used; empty if it could.
};

struct TuningReport {
  std::string best;
  std::vector<TuningTrial> trials;  ///< In the order tried; the default is first.
};

/// A kernel with macros that change its speed and, but for rounding, not its result.
struct TunableKernel {
  Source source;
  std::string name;
  /// The values that each macro may take. The first of each is its default.
  std::map<std::string, std::vector<Define>> choices;
  BuildOptions options;
  /// Tells apart uses of one kernel whose best settings differ, such as "small" and "large".
  std::string use;
  /// Compiler flags to try with and without, such as "-ze-opt-large-register-file".
  std::vector<std::string> optional_flags;
};

/// Finds the fastest of several settings, and remembers it in the kernel cache's folder for every
/// device of the same model. Processes may tune at the same time. If the folder cannot be written,
/// nothing is remembered.
class Tuner {
 public:
  explicit Tuner(Device device) : device_(std::move(device)) {}

  /// Builds `kernel` with the remembered values of its macros, or else with their defaults. A
  /// change to its text, options or choices starts afresh.
  [[nodiscard]] Kernel build(const TunableKernel& kernel) const;

  /// Tries every combination of the choices, 4096 at most. `launch` calls the kernel that it is
  /// given, and `outputs` are all the buffers that this writes. A variant is rejected if it does
  /// not build, or does not give the default's outputs. The outputs should not start out
  /// with the result in them, and they end as they began.
  TuningReport tune(const TunableKernel& kernel, const std::function<void(const Kernel&)>& launch,
                    const std::vector<Memory>& outputs) const;

  /// The search for anything else. `key` and each setting are a line of text, and the first setting
  /// is the default. `measure` returns a setting's seconds, or rejects it by throwing an `Error`;
  /// the default's error is passed on. The default stays unless another is 1% faster.
  TuningReport search(std::string_view key, std::span<const std::string> settings,
                      const std::function<double(const std::string&)>& measure) const;

  /// The winner of the last search with this key.
  [[nodiscard]] std::optional<std::string> recall(std::string_view key) const;
  void forget(std::string_view key) const;
  /// Every key that has a winner on this device, with the winner.
  [[nodiscard]] std::map<std::string, std::string> winners() const;

  /// For `measure`: the device's seconds for one call of `work`, as the median of five batches.
  [[nodiscard]] double time(const std::function<void()>& work) const;

  /// For `measure`: throws unless `result` is `expected`. Buffers of float or double may differ by
  /// rounding, which is 1e-4 or 1e-11 of their largest entry; other types may not differ at all.
  static void require_same(const Memory& result, const Memory& expected);

 private:
  Device device_;
};

}  // namespace kiln
