#pragma once
#include "engine/definition.hpp"
#include "engine/unfused/element_map.hpp"

namespace kiln::engine {

/// Runs any operator, one step at a time over all its elements.
class Unfused {
 public:
  /// `definition` must outlive this.
  explicit Unfused(const Definition& definition);
  ~Unfused();

  void run(const Memory& x, const Memory& y, const Memory& context, bool add);
  /// As `Operator::point_matrices`.
  void point_matrices(const Memory& context, const Memory& result);

  /// To be called when the points' coordinates move to other memory.
  void forget_points();
  [[nodiscard]] KernelResources resources();

 private:
  struct Stage {
    Memory at_points;  ///< [entry][point]
    std::optional<ElementMap> map;
    std::optional<Evaluator> evaluator;
  };

  [[nodiscard]] std::vector<Stage> make_stages(const FieldList& side) const;
  void prepare_stages();
  Evaluator& evaluator(Stage& stage, const Field& field) const;
  void evaluate_inputs(const Memory* x);
  const Kernel& kernel();
  void call_function(const Memory& context);
  void call_on_host(const Memory& context);

  const Definition& all_;
  Steps steps_;
  std::vector<Stage> inputs_;  ///< Empty until the steps first run, as is the next.
  std::vector<Stage> outputs_;
  Memory by_element_;
  Kernel kernel_;
};

}  // namespace kiln::engine
