#pragma once
// What makes an operator on the parts of a mesh act as the operator on the whole.
#include <functional>

#include "engine/program.hpp"
#include "kiln/operator.hpp"

namespace kiln::engine {

/// `restriction`, whose nodes are those of `numbering`, joined to the other ranks' if `mesh` is a
/// part. Collective.
[[nodiscard]] Restriction joined_across(const Restriction& restriction, const Mesh& mesh,
                                        const Numbering& numbering);

/// Has `apply_here` apply `a` to this rank's elements, with the pause that it is given, and sums
/// each output that is joined. Messages travel during the elements that touch no shared entry.
/// The caller's own `pause` then comes last, when the sums are complete.
void apply_on_ranks(const Operator& a, const Memory& y, Update update, const Pause& pause,
                    const std::function<void(const Pause&)>& apply_here);

/// The ranks over which any of `fields` is spread.
[[nodiscard]] Comm comm_of(const std::vector<Field>& fields);

}  // namespace kiln::engine
