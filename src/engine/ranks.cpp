#include "engine/ranks.hpp"

#include <algorithm>

#include "engine/operator_state.hpp"
#include "kiln/partition.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// One past the last element that touches an entry which other ranks share.
std::int32_t count_border_elements(const engine::RestrictionState& state) {
  const std::span<const std::int32_t> shared = state.joined.shared();
  if (shared.empty()) return 0;
  std::vector<bool> is_shared(state.size);
  for (const std::int32_t entry : shared) is_shared[entry] = true;
  for (std::int32_t element = state.elements; element > 0; --element) {
    for (int node = 0; node < state.nodes_of(element - 1); ++node) {
      for (int component = 0; component < state.components; ++component) {
        if (is_shared[state.position(element - 1, node, component)]) return element;
      }
    }
  }
  return 0;
}

struct JoinedOutput {
  Memory vector;
  GatherScatter joined;
  std::int32_t border_elements = 0;
};

/// Each vector once, however many fields write it.
void add_joined_outputs(const Operator& term, const Memory& y, std::vector<JoinedOutput>& outputs) {
  for (const Field& field : term.outputs()) {
    if (!field.restriction || !field.restriction->gather_scatter()) continue;
    const engine::RestrictionState& state = field.restriction->state();
    const Memory& vector = field.values ? *field.values : y;
    const auto known = std::ranges::find_if(
        outputs, [&](const JoinedOutput& output) { return output.vector.overlaps(vector); });
    if (known != outputs.end()) {
      known->border_elements = std::max(known->border_elements, state.border_elements);
    } else if (!vector.empty()) {
      outputs.push_back({vector, state.joined, state.border_elements});
    }
  }
}

}  // namespace

Restriction Restriction::joined_by(GatherScatter joined) const {
  if (!joined && !state_->joined) return *this;
  require(!joined || joined.size() == size(),
          "a gather-scatter of {} entries cannot join a restriction of {}", joined.size(), size());
  auto state = std::make_shared<engine::RestrictionState>(*state_);
  state->joined = std::move(joined);
  state->border_elements = count_border_elements(*state);
  return Restriction(std::move(state));
}

const GatherScatter& Restriction::gather_scatter() const noexcept { return state_->joined; }

GatherScatter Operator::gather_scatter() const {
  for (const Operator& term : parts()) {
    for (const Field& field : term.outputs()) {
      if (field.is_active() && field.restriction && field.restriction->gather_scatter()) {
        return field.restriction->gather_scatter();
      }
    }
  }
  return {};
}

Restriction engine::joined_across(const Restriction& restriction, const Mesh& mesh,
                                  const Numbering& numbering) {
  const SharedNodes shared = find_shared_nodes(mesh, numbering);
  const RestrictionState& state = restriction.state();
  require(state.size <= INT32_MAX, "a rank's vector has fewer than 2^31 entries, not {}",
          state.size);
  std::vector<std::int32_t> entries;
  std::vector<std::int64_t> labels;
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    for (int component = 0; component < state.components; ++component) {
      entries.push_back(static_cast<std::int32_t>(shared.nodes[i] * state.node_stride +
                                                  component * state.component_stride));
      labels.push_back(shared.labels[i] * state.components + component);
    }
  }
  return restriction.joined_by({restriction.device(), mesh.comm(), state.size, entries, labels});
}

void engine::apply_on_ranks(const Operator& a, const Memory& y, Update update, const Pause& pause,
                            const std::function<void(const Pause&)>& apply_here) {
  const auto turn = a.state().take_turn();
  const std::vector<Operator>& terms = a.state().parts();
  std::vector<JoinedOutput> outputs;
  if (terms.empty()) add_joined_outputs(a, y, outputs);
  for (const Operator& term : terms) add_joined_outputs(term, y, outputs);
  if (outputs.empty()) return apply_here(pause);
  // What a vector held before must enter its sum once.
  for (const JoinedOutput& output : outputs) {
    if (update == Update::add) output.joined.clear_copies(output.vector);
  }
  if (outputs.size() == 1 && outputs.front().border_elements > 0) {
    const JoinedOutput& output = outputs.front();
    apply_here({output.border_elements, [&] { output.joined.start(output.vector); }});
    output.joined.finish(output.vector);
  } else {
    apply_here({});
    for (const JoinedOutput& output : outputs) output.joined.sum(output.vector);
  }
  if (pause.action) pause.action();
}

Comm engine::comm_of(const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    if (field.restriction && field.restriction->gather_scatter()) {
      return field.restriction->gather_scatter().comm();
    }
  }
  return {};
}

}  // namespace kiln
