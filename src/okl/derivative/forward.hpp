#pragma once
#include <map>

#include "okl/derivative/activity.hpp"

namespace kiln::okl {

/// Writes the derivatives of functions. One takes the shadow of each active parameter after that
/// parameter, and last, if its result is active, a pointer to where the result's change goes.
class ForwardMode {
 public:
  explicit ForwardMode(Program& program) : program_(program) {}

  [[nodiscard]] Function* derivative(const Activity& activity);

 private:
  class Writer;
  Program& program_;
  std::map<const Activity*, Function*> derivatives_;
  std::map<const Variable*, Variable*> shadows_;
};

}  // namespace kiln::okl
