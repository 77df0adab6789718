#pragma once
// A GPU kernel's host code in a form that needs no syntax tree, so that the cache can keep it.
#include <string>
#include <vector>

#include "okl/tree/value.hpp"

namespace kiln::okl {

/// Host code cannot recurse, so every variable has a fixed offset in one frame. An address is an
/// expression that gives such an offset.
struct HostNode {
  enum class Code : std::uint8_t {
    constant,     ///< Of `kind`: `a`, or the double with those bits.
    offset,       ///< The address [0], plus `a`.
    element,      ///< The address [0], plus index [1] times `a`. The array has `b` elements.
    fault,        ///< What the host cannot compute.
    load,         ///< From address [0].
    unary,        ///< `op` [0]
    cast,         ///< [0]
    conditional,  ///< [0] ? [1] : [2]
    binary,       ///< [0] `op` [1]. Bit i of `b` marks [i] as a pointer, to `a` bytes.
    assign,       ///< Address [0] `op`= [1], with `a` and `b` the same.
    post_assign,  ///< The same, but gives the earlier value.
    builtin,      ///< The function `text`, of the parts.
    call,         ///< Function `a`. The parts assign its parameters, once all have their values.
    copy,         ///< `a` bytes to address [0], from address [1] or else zeros.
    block,
    jump,        ///< `a` is a `Flow`.
    branch,      ///< if ([0]) [1] else [2]
    loop,        ///< for (; [0]; [2]) [1], which starts untested if `a` is set.
    choice,      ///< switch ([0]) [1]
    case_label,  ///< `case a:`, or `default:` if `b` is set.
    /// Entry `a`: three each of the grid, the group and the largest group, and then the arguments'
    /// addresses. Bit i of `b` says that the grid may be cut along axis i.
    launch,
  };
  enum class Flow : std::uint8_t { onward, break_out, continue_loop, return_value };
  /// Stands for the message in the located `text` of a node that can fail.
  static constexpr char message_mark = '\1';

  Code code = Code::block;
  std::vector<HostNode> parts;
  ScalarKind kind = ScalarKind::int64;  ///< A pointer is held as an unsigned integer.
  std::int64_t a = 0;
  std::int64_t b = 0;
  Op op = Op::none;
  std::string text;
};

struct LaunchPlan::Program {
  std::string kernel;
  std::vector<HostNode> parameters;  ///< Each a `copy` to its place.
  std::vector<HostNode> functions;   ///< Their bodies; the kernel's is first.
  std::size_t frame_bytes = 0;
  std::int64_t max_axis_threads = 0;
};

}  // namespace kiln::okl
