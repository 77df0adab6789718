#include "engine/assembly/assembly.hpp"

#include <algorithm>
#include <utility>

#include "engine/unfused/blocks.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

std::vector<Restriction> active_restrictions(const FieldList& side) {
  std::vector<Restriction> found;
  for (const Field& field : side.fields) {
    if (field.is_active() && std::ranges::find(found, field.restriction) == found.end()) {
      found.push_back(field.restriction.value());
    }
  }
  return found;
}

/// Whether the active fields of `side` include a quantity: 0 is the value, and the rest
/// derivatives.
bool has_quantity(const Side& side, int quantity) {
  return std::ranges::any_of(side.ports, [&](const Port& port) {
    return port.is_active && (port.evaluation == Evaluation::gradient) == (quantity > 0);
  });
}

/// For each value of an element, node by node: the number of its block. Nodes with no index are
/// numbered element by element.
void find_blocks(const RestrictionState& map, std::int32_t e, int block_size,
                 std::vector<std::size_t>& blocks) {
  blocks.clear();
  for (int node = 0; node < map.nodes_of(e); ++node) {
    for (int c = 0; c < map.components; ++c) {
      if (block_size == 1) {
        blocks.push_back(map.position(e, node, c));
      } else {
        blocks.push_back(map.is_local() ? map.first_slot(e) + node : map.node(e, node));
      }
    }
  }
}

}  // namespace

Assembly::Assembly(OperatorState& owner)
    : owner_(owner), steps_(owner.definition().device, owner.options().precision) {
  for (const Restriction& input : active_restrictions(owner.definition().in)) {
    for (const Restriction& output : active_restrictions(owner.definition().out)) {
      matrices_.emplace_back(owner, input, output);
    }
  }
}

int Assembly::block_size() const {
  if (matrices_.empty()) return 0;
  const RestrictionState& first = matrices_.front().input().state();
  for (const ElementMatrices& matrices : matrices_) {
    for (const RestrictionState* map : {&matrices.input().state(), &matrices.output().state()}) {
      const bool is_alike = map->components == first.components &&
                            map->is_local() == first.is_local() && map->order() == first.order();
      require(is_alike && (map->is_exact || map->components == 1),
              "the point blocks of '{}' need active fields with the same components, which fill "
              "their vector blocked or interleaved",
              owner_.definition().function.name);
    }
  }
  return first.components;
}

Assembly::Selection Assembly::select(const ElementMatrices& matrices, int block_size) const {
  const RestrictionState& in = matrices.input().state();
  const RestrictionState& out = matrices.output().state();
  const std::size_t size = out.size * block_size;
  require(std::max(size, matrices.column_size()) <= INT32_MAX,
          "this diagonal of '{}' is limited to 2^31 entries", owner_.definition().function.name);
  std::vector<std::vector<std::pair<std::int32_t, std::int32_t>>> chosen(matrices.columns());
  std::vector<std::size_t> columns;
  std::vector<std::size_t> rows;
  for (std::int32_t e = 0; e < in.elements; ++e) {
    find_blocks(in, e, block_size, columns);
    find_blocks(out, e, block_size, rows);
    for (int j = 0; j < std::ssize(columns); ++j) {
      for (int i = 0; i < std::ssize(rows); ++i) {
        if (rows[i] != columns[j]) continue;
        chosen[j].emplace_back(
            matrices.place(e, i / out.components, i % out.components),
            (rows[i] * block_size + i % block_size) * block_size + j % block_size);
      }
    }
  }
  std::vector<std::size_t> starts{0};
  std::vector<std::int32_t> places;
  std::vector<std::int32_t> targets;
  for (const auto& column : chosen) {
    for (const auto& [place, target] : column) {
      places.push_back(place);
      targets.push_back(target);
    }
    starts.push_back(places.size());
  }
  return {std::move(starts),
          in.device.upload(places),
          {Restriction::from_offsets(in.device, 1, targets, 1, 0, size), steps_.precision(),
           steps_.precision()}};
}

void Assembly::add_selected(int block_size, const Memory& result) {
  std::vector<Selection>& selections = selections_[block_size > 1 ? 1 : 0];
  Memory column_scratch;
  Memory picked_scratch;
  for (std::size_t k = 0; k < matrices_.size(); ++k) {
    ElementMatrices& matrices = matrices_[k];
    if (k == selections.size()) selections.push_back(select(matrices, block_size));
    Selection& selection = selections[k];
    if (selection.places.empty()) continue;
    const Memory column = steps_.reserve(column_scratch, matrices.column_size());
    const Memory picked = steps_.reserve(picked_scratch, selection.places.size());
    matrices.refresh();
    for (int j = 0; j < matrices.columns(); ++j) {
      const std::size_t first = selection.starts[j];
      const std::size_t count = selection.starts[j + 1] - first;
      if (count == 0) continue;
      matrices.compute(j, column);
      steps_.run(Step::gather_indexed, count,
                 {1, selection.places.slice(first, count), 1, 0, column,
                  steps_.slice(picked, first, count)});
    }
    selection.to_result.scatter_add(picked, result);
  }
}

void Assembly::run_pairs(const Program& program, Call call, const Memory& result,
                         Update update) const {
  const Plan& plan = program.plan();
  call.context = owner_.context();
  if (plan.is_dense()) return program.run(call, result, update);
  const bool does_both_ways = plan.purpose == Purpose::diagonal;
  const auto couples = [&](int from, int to) {
    return has_quantity(plan.in, from) && has_quantity(plan.out, to);
  };
  for (call.from = 0; call.from <= plan.dimension(); ++call.from) {
    for (call.to = does_both_ways ? call.from : 0; call.to <= plan.dimension(); ++call.to) {
      if (couples(call.from, call.to) || (does_both_ways && couples(call.to, call.from))) {
        program.run(call, result, std::exchange(update, Update::add));
      }
    }
  }
}

bool Assembly::add_by_blocks(int columns, const Memory& result) {
  if (owner_.blocks() == nullptr || matrices_.size() != 1) return false;
  const Restriction& restriction = matrices_.front().input();
  const RestrictionState& map = restriction.state();
  const Definition& all = owner_.definition();
  for (const FieldList* side : {&all.in, &all.out}) {
    for (const Field& field : side->fields) {
      if (!field.is_active()) continue;
      const bool is_alike = field.restriction == restriction && field.basis == all.basis;
      if (!is_alike || field.evaluation == Evaluation::stored) return false;
    }
  }
  if (map.mixes_nodes || map.has_aliases || map.repeats_nodes()) return false;
  if (columns > 1 && map.is_local()) return false;
  owner_.blocks()->add_diagonal(columns == 1 ? restriction : block_column_restriction(map), columns,
                                owner_.context(), result);
  return true;
}

void Assembly::diagonal(const Memory& result, Update update) {
  if (const auto program = owner_.program(Purpose::diagonal)) {
    return run_pairs(*program, {}, result, update);
  }
  if (update != Update::add) result.zero();
  if (!add_by_blocks(1, result)) add_selected(1, result);
}

void Assembly::add_point_blocks(const Memory& result) {
  const int components = block_size();
  if (components <= 1 || result.empty()) return diagonal(result, Update::add);
  const auto program = owner_.program(Purpose::block_column);
  if (!program && add_by_blocks(components, result)) return;
  if (!program) return add_selected(components, result);
  const std::size_t size = result.size_bytes() / bytes_of(steps_.precision());
  for (int column = 0; column < components; ++column) {
    run_pairs(*program, {.column = column}, steps_.slice(result, column, size - column),
              Update::add);
  }
}

std::size_t Assembly::coo_size() const {
  std::size_t size = 0;
  for (const ElementMatrices& matrices : matrices_) {
    size += matrices.columns() * matrices.column_size();
  }
  return size;
}

void Assembly::coo_pattern(std::int32_t* rows, std::int32_t* columns) const {
  for (const ElementMatrices& matrices : matrices_) {
    const RestrictionState& in = matrices.input().state();
    const RestrictionState& out = matrices.output().state();
    const std::size_t size = matrices.column_size();
    std::vector<std::int32_t> elements(size);
    for (std::int32_t e = 0; e < out.elements; ++e) {
      for (int node = 0; node < out.nodes_of(e); ++node) {
        for (int c = 0; c < out.components; ++c) {
          const std::size_t place = matrices.place(e, node, c);
          rows[place] = static_cast<std::int32_t>(out.position(e, node, c));
          elements[place] = e;
        }
      }
    }
    std::vector<std::int32_t> positions(in.elements);
    for (int j = 0; j < matrices.columns(); ++j) {
      if (j > 0) std::copy_n(rows, size, rows + j * size);
      const int node = j / in.components;
      for (std::int32_t e = 0; e < in.elements; ++e) {
        // An element with too few points for this column has zeros in it.
        const bool has_node = node < in.nodes_of(e);
        positions[e] =
            has_node ? static_cast<std::int32_t>(in.position(e, node, j % in.components)) : 0;
      }
      for (const std::int32_t e : elements) *columns++ = positions[e];
    }
    rows += matrices.columns() * size;
  }
}

void Assembly::coo_values(const Memory& values) {
  std::size_t first = 0;
  for (ElementMatrices& matrices : matrices_) {
    const std::size_t size = matrices.column_size();
    if (size == 0) continue;
    matrices.refresh();
    for (int j = 0; j < matrices.columns(); ++j, first += size) {
      matrices.compute(j, steps_.slice(values, first, size));
    }
  }
}

}  // namespace kiln::engine
