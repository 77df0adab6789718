#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::okl {

struct Preprocessed;

/// What one pointer parameter of a function leads to.
struct Operand {
  std::string name;          ///< For messages, such as "input 1 of 'mass'".
  std::optional<int> count;  ///< Its entries, if they are known.
  bool is_output = false;    ///< It starts as zeros.
  bool is_active = false;    ///< An input that may hold anything, or an output that depends on one.
};

/// Follows the function that `caller` calls, through its loops and helpers, without its data.
/// Throws a located compilation error if some values of the active inputs make it reach outside an
/// operand, or if no path sets some entry of an output. What turns on other data is let pass, and
/// so is text that does not parse. Returns whether the active outputs are sure to be linear.
bool check_accesses(const Preprocessed& input, std::string_view caller,
                    const std::vector<Operand>& operands);

}  // namespace kiln::okl
