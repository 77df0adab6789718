#pragma once
#include <string>
#include <vector>

#include "patterns/plan.hpp"
#include "patterns/rewriter.hpp"

namespace kiln::patterns {

/// A team's body in OKL, as the statements that each of the group's threads runs. They can name
/// `kiln_thread`, the thread's number, and `kiln_slots_N`, a @shared array with an entry for each.
struct TeamCode {
  std::string statements;
  std::vector<std::string> slot_types;
};

[[nodiscard]] TeamCode translate_team(Tokens statements, Rewriter& rewriter, const Shape& shape);

}  // namespace kiln::patterns
