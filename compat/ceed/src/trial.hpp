#pragma once
#include <vector>

#include "qfunction.hpp"

namespace kiln::ceed {

/// On a CPU the caller's compiled function is the truth: its -D flags, its globals or a later edit
/// can make the file mean something else. A trial runs both on a few points, with copies of the
/// context.
class Trial {
 public:
  using Arrays = std::vector<std::vector<double>>;  ///< [field][entry][point]

  Trial(CeedInt points, Arrays inputs) : points_(points), inputs_(std::move(inputs)) {}

  /// Whether the text can stand in for the compiled function just now. If it computes something
  /// else, this warns. While the context and the function's answer stay the same, it costs one call
  /// of the function. Throws if the text cannot be built.
  [[nodiscard]] bool passes(CeedQFunction function);

 private:
  struct Outcome {
    Arrays outputs;
    int status = 0;
    bool wrote_context = false;
  };
  Outcome run(CeedQFunction function, Arrays& inputs, bool is_inlined);

  CeedInt points_;
  Arrays inputs_;
  std::string context_;  ///< Of the last comparison.
  Memory context_copy_;
  Arrays accepted_;
};

}  // namespace kiln::ceed
