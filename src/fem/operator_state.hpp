#pragma once
#include <optional>
#include <string>

#include "fem/program.hpp"
#include "kiln/operator.hpp"

namespace kiln::fem {

/// An operator's plan and settings, and the programs built from them so far.
class OperatorState {
 public:
  OperatorState(Plan plan, const OperatorOptions& options);

  [[nodiscard]] const Plan& plan() const noexcept { return plan_; }
  [[nodiscard]] const OperatorOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Mapping& mapping() const noexcept { return mapping_; }
  [[nodiscard]] const Memory& context() const noexcept { return context_; }

  /// What the tuner remembers this operator by: everything but sizes that bears on its speed.
  [[nodiscard]] std::string tuning_key() const;
  /// `tuning` fills in what the options leave open. Programs are built again when next needed.
  void retune(const Tuning& tuning);

  /// The program for `purpose`. Null for an energy that the fields do not allow.
  std::shared_ptr<const Program> program(Purpose purpose);

  /// Throws unless these can be the active vectors.
  void check_vectors(const Memory& x, const Memory& y) const;

 private:
  Plan plan_;
  OperatorOptions options_;
  Mapping mapping_;
  bool is_register_limit_open_ = true;
  Memory context_;
  std::array<std::shared_ptr<const Program>, 3> programs_;
};

/// `fixed`, with its open settings taken from `rest`.
[[nodiscard]] Tuning merged(Tuning fixed, const Tuning& rest);

}  // namespace kiln::fem
