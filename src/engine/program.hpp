#pragma once
#include <map>
#include <vector>

#include "engine/generator/generator.hpp"
#include "engine/scatter.hpp"

namespace kiln::engine {

/// What becomes of the old contents of the outputs.
enum class Update : std::uint8_t {
  overwrite,
  add,
  overwrite_cleared,  ///< Overwrite, where the caller has zeroed `Program::entries_to_clear`.
};

/// A plan's kernel, built, with what runs before and after it.
class Program {
 public:
  Program(Plan plan, const Mapping& mapping);

  [[nodiscard]] const Plan& plan() const noexcept { return plan_; }
  [[nodiscard]] const Kernel& kernel() const noexcept { return kernel_; }
  /// What of the first output needs a pass of zeroing before the kernel.
  [[nodiscard]] SharedEntries entries_to_clear() const { return outputs_.front().to_clear; }

  /// Of `call`, the caller sets the active input, the context, and what the plan's purpose needs.
  void run(Call call, const Memory& y, Update update) const;

 private:
  struct Output {
    SharedEntries to_clear;
    SlotSum sum;  ///< Of a deferred output.
    /// Whether its entries are zeroed beforehand or written by an earlier output, so that it adds.
    bool adds = false;
    /// The stretches of its vector to zero beforehand, as first and end.
    std::vector<std::pair<std::size_t, std::size_t>> gaps;
  };

  /// A stretch of elements, with each output's ranges on CPU threads.
  struct Leg {
    Stretch stretch;
    std::vector<ScatterRanges> ranges;
  };

  void find_gaps();
  /// One leg, or two that meet at the first batch from element `split` on.
  const std::vector<Leg>& legs(int split) const;
  void launch(Call call, const Leg& leg, std::vector<OutputCall> outputs) const;

  Plan plan_;
  Kernel kernel_;
  Kernel zero_blocks_;
  std::vector<Binder> parameters_;
  std::vector<Output> outputs_;
  int lanes_ = 0;  ///< 0 unless CPU threads take ranges of elements.
  int batch_ = 1;  ///< A launch starts at a multiple of this many elements.
  mutable std::map<int, std::vector<Leg>> legs_;
  int elements_per_launch_ = 0;
  int group_elements_ = 1;
  Memory scratch_;
  mutable ZeroStages zeros_;
};

}  // namespace kiln::engine
