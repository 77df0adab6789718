#include "engine/assembly/assembly.hpp"

#include <algorithm>
#include <utility>

#include "engine/unfused/blocks.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::engine {
namespace {

/// Whether the active fields of `side` include a quantity: 0 is the value, and the rest
/// derivatives.
bool has_quantity(const Side& side, int quantity) {
  return std::ranges::any_of(side.ports, [&](const Port& port) {
    return port.is_active && (port.evaluation == Evaluation::gradient) == (quantity > 0);
  });
}

/// Calls `visit(number of the restriction, node, component)` for each value of an element.
template <class Visit>
void for_each_value(const std::vector<Restriction>& side, std::int32_t e, const Visit& visit) {
  for (std::size_t k = 0; k < side.size(); ++k) {
    const RestrictionState& map = side[k].state();
    for (int node = 0; node < map.nodes_of(e); ++node) {
      for (int c = 0; c < map.components; ++c) visit(k, node, c);
    }
  }
}

/// The number of a value's block. Nodes with no index are numbered element by element.
std::size_t block_of(const RestrictionState& map, std::int32_t e, int node, int c, int block_size) {
  if (block_size == 1) return map.position(e, node, c);
  return map.is_local() ? map.first_slot(e) + node : map.node(e, node);
}

/// The column of each input's first value.
std::vector<int> first_columns(const std::vector<Restriction>& inputs) {
  std::vector<int> firsts{0};
  for (const Restriction& input : inputs) {
    firsts.push_back(firsts.back() + input.nodes_per_element() * input.components());
  }
  return firsts;
}

}  // namespace

Assembly::Assembly(OperatorState& owner)
    : owner_(owner),
      steps_(owner.definition().device, owner.options().precision),
      matrices_(owner) {}

int Assembly::block_size() const {
  if (matrices_.inputs().empty() || matrices_.outputs().empty()) return 0;
  const RestrictionState& first = matrices_.inputs().front().state();
  for (const std::vector<Restriction>* side : {&matrices_.inputs(), &matrices_.outputs()}) {
    for (const Restriction& restriction : *side) {
      const RestrictionState& map = restriction.state();
      const bool is_alike = map.components == first.components &&
                            map.is_local() == first.is_local() && map.order() == first.order();
      require(is_alike && ((map.is_exact && map.is_whole()) || map.components == 1),
              "the point blocks of '{}' need active fields with the same components, which fill "
              "their vector blocked or interleaved",
              owner_.definition().function.name);
    }
  }
  return first.components;
}

Assembly::Selection Assembly::select(int block_size) const {
  const Definition& all = owner_.definition();
  const std::vector<Restriction>&inputs = matrices_.inputs(), &outputs = matrices_.outputs();
  const std::size_t size = all.out.active_size * block_size;
  require(std::max(size, matrices_.column_size()) <= INT32_MAX,
          "this diagonal of '{}' is limited to 2^31 entries", all.function.name);
  struct Row {
    std::size_t block, place;
    int component;
  };
  std::vector<std::vector<std::pair<std::int32_t, std::int32_t>>> chosen(matrices_.columns());
  const std::vector<int> firsts = first_columns(inputs);
  std::vector<Row> rows;
  for (std::int32_t e = 0; e < all.elements; ++e) {
    rows.clear();
    for_each_value(outputs, e, [&](std::size_t k, int node, int c) {
      rows.push_back({block_of(outputs[k].state(), e, node, c, block_size),
                      matrices_.place(k, e, node, c), c % block_size});
    });
    std::ranges::sort(rows, {}, &Row::block);
    for_each_value(inputs, e, [&](std::size_t k, int node, int c) {
      const std::size_t block = block_of(inputs[k].state(), e, node, c, block_size);
      for (auto row = std::ranges::lower_bound(rows, block, {}, &Row::block);
           row != rows.end() && row->block == block; ++row) {
        chosen[firsts[k] + node * inputs[k].components() + c].emplace_back(
            row->place, (block * block_size + row->component) * block_size + c % block_size);
      }
    });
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
          all.device.upload(places),
          {Restriction::from_offsets(all.device, 1, targets, 1, 0, size), steps_.precision(),
           steps_.precision()}};
}

void Assembly::add_selected(int block_size, const Memory& result) {
  std::optional<Selection>& selection = selections_[block_size > 1 ? 1 : 0];
  if (!selection) selection.emplace(select(block_size));
  if (selection->places.empty()) return;
  Memory column_scratch;
  Memory picked_scratch;
  const Memory column = steps_.reserve(column_scratch, matrices_.column_size());
  const Memory picked = steps_.reserve(picked_scratch, selection->places.size());
  matrices_.refresh();
  for (int j = 0; j < matrices_.columns(); ++j) {
    const std::size_t first = selection->starts[j];
    const std::size_t count = selection->starts[j + 1] - first;
    if (count == 0) continue;
    matrices_.compute(j, column);
    steps_.run(Step::gather_indexed, count,
               {1, selection->places.slice(first, count), 1, 0, column,
                steps_.slice(picked, first, count)});
  }
  selection->to_result.scatter_add(picked, result);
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
  if (owner_.blocks() == nullptr || matrices_.inputs().size() != 1 || coo_size() == 0) return false;
  const Restriction& restriction = matrices_.inputs().front();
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

std::size_t Assembly::coo_size() const { return matrices_.columns() * matrices_.column_size(); }

void Assembly::coo_pattern(std::int32_t* rows, std::int32_t* columns) const {
  const std::vector<Restriction>&inputs = matrices_.inputs(), &outputs = matrices_.outputs();
  const std::size_t size = matrices_.column_size();
  const std::vector<int> firsts = first_columns(inputs);
  const auto fill = [&](std::int64_t first, std::int64_t end) {
    std::vector<std::int32_t> positions(matrices_.columns());
    for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
      // An element with too few points for a column has zeros in it.
      std::ranges::fill(positions, 0);
      for_each_value(inputs, e, [&](std::size_t k, int node, int c) {
        positions[firsts[k] + node * inputs[k].components() + c] =
            static_cast<std::int32_t>(inputs[k].state().position(e, node, c));
      });
      for_each_value(outputs, e, [&](std::size_t k, int node, int c) {
        const auto row = static_cast<std::int32_t>(outputs[k].state().position(e, node, c));
        std::size_t at = matrices_.place(k, e, node, c);
        for (const std::int32_t column : positions) {
          rows[at] = row;
          columns[at] = column;
          at += size;
        }
      });
    }
  };
  in_parallel(owner_.definition().elements, 1024, fill);
}

void Assembly::coo_values(const Memory& values) {
  if (coo_size() == 0) return;
  const std::size_t size = matrices_.column_size();
  matrices_.refresh();
  for (int j = 0; j < matrices_.columns(); ++j) {
    matrices_.compute(j, steps_.slice(values, j * size, size));
  }
}

}  // namespace kiln::engine
