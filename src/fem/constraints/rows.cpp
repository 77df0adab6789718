#include "fem/constraints/rows.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "comm/together.hpp"
#include "element/algebra.hpp"
#include "fem/constraints/normals.hpp"
#include "fem/interpolation.hpp"
#include "fem/sampler.hpp"
#include "kiln/form/algebra.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"

namespace kiln::fem {
namespace {

using fe::Point;

Point turned_back(const fe::Frame* turn, const Point& vector) {
  if (turn == nullptr) return vector;
  return {fe::dot((*turn)[0], vector), fe::dot((*turn)[1], vector), fe::dot((*turn)[2], vector)};
}

/// The site of an entry of a field whose nodes are tied, or any other entry itself.
std::int32_t first_tied(const SpaceState& space, std::int32_t entry) {
  for (const FieldLayout& field : space.fields) {
    const std::int32_t node = field.node_at(entry);
    if (field.ties && node >= 0) return field.entry(field.ties->firsts[node]);
  }
  return entry;
}

void sort_rows(std::vector<Row>& rows) {
  const auto key = [](const Row& row) {
    return std::tuple(row.site, row.seam, -row.condition, row.origin);
  };
  if (!std::ranges::is_sorted(rows, {}, key)) std::ranges::sort(rows, {}, key);
}

}  // namespace

std::string place_of(const fe::Dirichlet& condition) {
  const std::string& name = condition.region().name;
  return name.empty() || name == "the region" ? "the region" : "'" + name + "'";
}

struct Rows::Target {
  const fe::Dirichlet& condition;
  int index = 0;
  int field = 0;             ///< In the condition's space.
  const FieldLayout& whole;  ///< The field in the whole space.
  bool has_axes = false;

  [[nodiscard]] const SpaceState& space() const { return condition.space().state(); }
  [[nodiscard]] std::string what() const { return "the value on " + place_of(condition); }
};

Rows::Rows(const fe::FunctionSpace& space, const std::vector<fe::Dirichlet>& conditions)
    : comm_(space.mesh().comm()), sent_(comm_.size()) {
  const std::vector<FieldLayout>& fields = space.state().fields;
  std::vector<bool> has_axes(fields.size());
  for (std::size_t f = 0; f < fields.size(); ++f) {
    if (!fields[f].ties) continue;
    require(fields[f].shape.size() == 1,
            "a field of tensors cannot be solved for across a rotated periodic pair");
    has_axes[f] = true;
    add_turns(fields[f], static_cast<int>(conditions.size()));
  }
  for (const fe::Dirichlet& condition : conditions) {
    const int f = condition.space().state().whole_field;
    if (condition.is_normal() && !fields[f].map->has_rows()) has_axes[f] = true;
  }
  for (int index = 0; index < std::ssize(conditions); ++index) {
    const fe::Dirichlet& condition = conditions[index];
    const SpaceState& view = condition.space().state();
    for (int field = 0; field < std::ssize(view.fields); ++field) {
      const int f = view.whole_field + field;
      const Target target{condition, index, field, fields[f], has_axes[f]};
      if (condition.is_normal() && has_axes[f]) {
        add_normals(target);
        continue;
      }
      add_components(target, condition.region().entities, 0);
      if (!condition.is_normal()) add_seams(target);
    }
  }
  exchange(space.state());
}

void Rows::add(const FieldLayout& field, std::int32_t node, Row row) {
  if (field.ties) {
    row.direction = turned_back(field.ties->turns[node], row.direction);
    row.area = turned_back(field.ties->turns[node], row.area);
    node = field.ties->firsts[node];
  }
  row.site += field.entry(node);
  row.origin = (std::int64_t{comm_.rank()} << 32U) + std::ssize(rows_);
  rows_.push_back(row);
}

void Rows::add_turns(const FieldLayout& field, int priority) {
  const Ties& ties = *field.ties;
  for (std::int32_t node = 0; node < field.map->node_count(); ++node) {
    Row row{.condition = priority, .size = field.components};
    if (ties.turns[node] != nullptr) add(field, node, row);
    for (int axis = 0; axis < field.components && ties.own_turns[node] != nullptr; ++axis) {
      // What a rotation moves an axis by lies across the rotation's own.
      const Point change = fe::operator-((*ties.own_turns[node])[axis], fe::unit_frame[axis]);
      if (fe::dot(change, change) < 1e-12) continue;
      row.direction = unit(change);
      add(field, node, row);
    }
  }
}

void Rows::add_components(const Target& target, std::span<const Face> entities, int seam) {
  const SpaceState& space = target.space();
  const FieldLayout& field = space.fields[target.field];
  const auto sources = std::make_shared<const NodeSources>(
      field, space.joined, patches_of(space.mesh(), target.condition.region().dimension, entities));
  if (rows_.empty()) reserve_pages(rows_, sources->nodes().size() * field.components);
  for (const std::int32_t node : sources->nodes()) {
    for (int c = 0; c < field.components; ++c) {
      const int component = field.offset - target.whole.offset + c;
      add(target.whole, node,
          {.site = target.has_axes ? 0 : component,
           .seam = seam,
           .condition = target.index,
           .value = value_count_++,
           .size = target.has_axes ? field.stride : 1,
           .direction = fe::unit_frame[target.has_axes ? component : 0]});
    }
  }
  fe::Expr value = target.condition.value();
  if (target.condition.is_normal() && value.shape().empty()) {
    value = value * fe::facet_normal(space.mesh());
  }
  evaluations_.emplace_back([domain = space.domain, field, sources, what = target.what(),
                             entries = entries_for(space, target.field, value, target.what())] {
    return interpolate(domain, field, *sources, entries, what);
  });
}

void Rows::add_seams(const Target& target) {
  const Mesh& mesh = target.space().mesh();
  const Region& region = target.condition.region();
  const std::span<const PeriodicPair> pairs = mesh.periodic_pairs();
  if (pairs.empty() || !target.space().is_periodic || region.dimension + 1 != mesh.dimension()) {
    return;
  }
  std::vector<Face> named = region.entities;
  std::ranges::sort(named);
  std::vector<std::vector<Face>> sides(2 * pairs.size());
  std::vector<std::int64_t> counts(sides.size());
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    for (const PeriodicFace& tied : pairs[pair].faces) {
      if (!std::ranges::binary_search(named, tied.face)) continue;
      sides[2 * pair + tied.side].push_back(tied.face);
      ++counts[2 * pair + tied.side];
    }
  }
  comm_.reduce(counts);
  for (int side = 0; side < std::ssize(sides); ++side) {
    if (counts[side] > 0) add_components(target, sides[side], 1 + side);
  }
}

void Rows::add_normals(const Target& target) {
  const auto& domain = target.space().domain;
  const fe::Expr& value = target.condition.value();
  const auto kind = value.shape().empty() ? Row::Kind::normal : Row::Kind::normal_of_vector;
  const auto faces = std::make_shared<std::vector<FaceNodes>>();
  for (Patch& patch :
       patches_of(domain->mesh(), domain->dimension - 1, target.condition.region().entities)) {
    const FaceNodes& nodes =
        faces->emplace_back(domain, target.whole.map->element(patch.shape), std::move(patch));
    std::size_t slot = 0;
    for (const std::int32_t element : nodes.patch.elements) {
      for (const int dof : nodes.dofs) {
        add(target.whole, target.whole.map->nodes(element)[dof],
            {.condition = target.index,
             .value = value_count_++,
             .kind = kind,
             .size = target.whole.components,
             .direction = nodes.normals[slot],
             .area = nodes.areas[slot]});
        ++slot;
      }
    }
  }
  evaluations_.emplace_back([domain, faces, value, what = target.what()] {
    std::vector<double> values;
    comm::together(domain->mesh().comm(), [&] {
      const Sampler sampler(domain, value.entries());
      for (const FaceNodes& nodes : *faces) nodes.add_values(sampler, domain->mesh(), what, values);
    });
    return values;
  });
}

void Rows::exchange(const SpaceState& space) {
  sort_rows(rows_);
  if (comm_.size() == 1) return;
  const std::span<const GatherScatter::Neighbour> neighbours = space.tied.neighbours();
  std::vector<std::vector<Row>> outgoing(comm_.size());
  for (const auto& [rank, entries] : neighbours) {
    for (std::int32_t i = 0; i < std::ssize(entries); ++i) {
      const std::int32_t site = first_tied(space, entries[i]);
      for (auto at = std::ranges::lower_bound(rows_, site, {}, &Row::site);
           at != rows_.end() && at->site == site; ++at) {
        Row row = *at;
        if (row.value >= 0) sent_[rank].push_back(row.value);
        row.site = i;
        outgoing[rank].push_back(row);
      }
    }
  }
  const std::vector<std::vector<Row>> incoming = comm_.exchange(outgoing);
  for (const auto& [rank, entries] : neighbours) {
    for (Row row : incoming[rank]) {
      row.site = first_tied(space, entries[row.site]);
      if (row.value >= 0) row.value = value_count_++;
      rows_.push_back(row);
    }
  }
  sort_rows(rows_);
}

std::vector<double> Rows::values() const {
  std::vector<double> all;
  const auto append = [&](const std::vector<double>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (const auto& evaluate : evaluations_) append(evaluate());
  std::vector<std::vector<double>> outgoing(comm_.size());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    for (const std::int32_t value : sent_[rank]) outgoing[rank].push_back(all[value]);
  }
  for (const std::vector<double>& values : comm_.exchange(outgoing)) append(values);
  return all;
}

}  // namespace kiln::fem
