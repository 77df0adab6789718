#pragma once
#include <optional>
#include <string>

#include "engine/program.hpp"
#include "kiln/operator.hpp"
#include "runtime/turns.hpp"

namespace kiln::engine {

class Blocks;
class Unfused;
class Assembly;

/// An operator's definition and settings, and what has been built from them so far; or a sum.
class OperatorState {
 public:
  OperatorState(Definition definition, const OperatorOptions& options, bool is_linear = false);
  /// `parts` are checked, and none is a sum.
  explicit OperatorState(std::vector<Operator> parts);
  ~OperatorState();

  /// Empty unless this is a sum.
  [[nodiscard]] const std::vector<Operator>& parts() const noexcept { return parts_; }
  /// Throws for a sum.
  [[nodiscard]] const Definition& definition() const;
  [[nodiscard]] const OperatorOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Memory& context() const noexcept { return context_; }

  /// Whoever uses what has been built, its scratch space included, holds this meanwhile.
  [[nodiscard]] detail::Turns::Turn take_turn();

  /// Throws if a trial shows that the operator is not linear. One that passes is not tried again.
  void check_linear();

  void bind_context(const Memory& memory);
  void bind_field(bool is_output, std::size_t field, const Memory& values);
  void bind_points(const Memory& coordinates);

  /// Null unless the operator is fused.
  const Plan* plan();
  [[nodiscard]] const Mapping& mapping() const noexcept { return mapping_; }
  /// What the tuner remembers a fused operator by: everything but sizes that bears on its speed.
  [[nodiscard]] std::string tuning_key() const;
  /// `tuning` fills in what the options leave open. Programs are built again when next needed.
  void retune(const Tuning& tuning);

  /// The fused program for `purpose`; null if there can be none, or while the twin serves.
  std::shared_ptr<const Program> program(Purpose purpose);
  /// Starts to build that program on another core.
  void prepare(Purpose purpose);
  /// As `Operator::deserves_kernel`.
  [[nodiscard]] bool deserves_kernel(Purpose purpose);
  /// From now on the twin serves only if there is no compiler.
  void ask_for_kernel() noexcept { is_kernel_asked_for_ = true; }
  /// Null unless the operator can run with no kernel.
  Blocks* blocks();
  Unfused& unfused();
  Assembly& assembly();

  /// Applies an operator that is not a sum, to vectors that are known to fit it.
  void run(const Memory& x, const Memory& y, Update update, const Pause& pause = {});

 private:
  void make_plan();
  /// The plan and mapping of a purpose's program, if it can have one.
  [[nodiscard]] std::optional<std::pair<Plan, Mapping>> design(Purpose purpose) const;
  std::shared_ptr<const Program> build(Purpose purpose);
  /// Whether the user has ruled the twin out.
  [[nodiscard]] bool must_fuse() const;

  std::vector<Operator> parts_;
  std::shared_ptr<Definition> definition_;
  OperatorOptions options_;
  Memory context_;
  detail::Turns turns_;
  bool is_linear_ = false;
  /// What the plan took the fields' vectors to be, and whether they have changed since.
  std::array<std::vector<std::pair<std::size_t, ElementType>>, 2> sharing_;
  bool was_rebound_ = false;
  std::optional<Plan> plan_;
  Mapping mapping_;
  bool is_register_limit_open_ = true;
  std::array<std::optional<std::shared_ptr<const Program>>, 4> programs_;
  std::vector<std::shared_ptr<void>> early_builds_;
  bool is_kernel_asked_for_ = false;
  std::shared_ptr<Blocks> blocks_;
  std::unique_ptr<Unfused> unfused_;
  std::unique_ptr<Assembly> assembly_;
};

/// `fixed`, with its open settings taken from `rest`.
[[nodiscard]] Tuning merged(Tuning fixed, const Tuning& rest);

}  // namespace kiln::engine
