#pragma once
#include <vector>

#include "fem/generator/generator.hpp"
#include "fem/scatter.hpp"

namespace kiln::fem {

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

  [[nodiscard]] const Kernel& kernel() const noexcept { return kernel_; }
  /// What of the first output needs a pass of zeroing before the kernel.
  [[nodiscard]] SharedEntries entries_to_clear() const { return outputs_.front().to_clear; }

  /// Of `call`, the caller sets the active input, the context, and what the plan's purpose needs.
  void run(Call call, const Memory& y, Update update) const;

 private:
  struct Output {
    SharedEntries to_clear;
    Memory marks;
    SlotSum sum;  ///< Of a deferred output, or of what ranges spill.
    /// Whether an earlier output has the same vector, so that this one must add to it.
    bool follows = false;
  };

  void launch(Call call) const;

  Plan plan_;
  Kernel kernel_;
  Kernel zero_blocks_;
  std::vector<Binder> parameters_;
  std::vector<Output> outputs_;
  int ranges_ = 1;
  int elements_per_launch_ = 0;
  Memory scratch_;
};

}  // namespace kiln::fem
