#include "fem/constraints/sites.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include "fem/constraints/normals.hpp"

namespace kiln::fem {
namespace {

using fe::dot;
using fe::Point;
using fe::operator+;
using fe::operator-;
using fe::operator*;

/// Faces whose normals are further apart meet at an edge. Others stand for a smooth surface.
const double smooth_cosine = std::cos(40 * std::numbers::pi / 180);

/// That a vector's product with `direction` is a sum of values times factors.
struct Equation {
  Point direction{};
  std::vector<std::pair<std::int32_t, double>> terms;
  bool is_normal = false;

  void add(double factor, const Equation& other) {
    if (factor == 0) return;
    direction = direction + factor * other.direction;
    for (const auto& [value, weight] : other.terms) {
      auto known = std::ranges::find(terms, value, [](const auto& term) { return term.first; });
      if (known == terms.end()) known = terms.insert(known, {value, 0});
      known->second += factor * weight;
    }
  }

  void append_to(Sparse& matrix) const {
    for (const auto& [value, weight] : terms) {
      matrix.columns.push_back(value);
      matrix.values.push_back(weight);
    }
    matrix.starts.push_back(std::ssize(matrix.columns));
  }
};

Equation equation_of(const Row& row) {
  Equation equation{row.direction};
  if (row.value >= 0) equation.terms = {{row.value, 1}};
  return equation;
}

/// One equation for the smooth surface of `rows[first]`, whose faces it marks as used. The latest
/// condition on that surface gives the value.
Equation surface_equation(std::span<const Row> rows, std::size_t first,
                          std::vector<bool>& is_used) {
  std::vector<std::size_t> faces{first};
  is_used[first] = true;
  for (std::size_t next = 0; next < faces.size(); ++next) {
    for (std::size_t i = first; i < rows.size(); ++i) {
      if (is_used[i] || rows[i].kind == Row::Kind::component ||
          dot(rows[i].direction, rows[faces[next]].direction) < smooth_cosine) {
        continue;
      }
      is_used[i] = true;
      faces.push_back(i);
    }
  }
  Equation equation{.is_normal = true};
  Point area{};
  double size = 0;
  for (const std::size_t i : faces) {
    equation.direction = equation.direction + rows[i].area;
    if (rows[i].condition != rows[first].condition) continue;
    equation.terms.emplace_back(rows[i].value, length(rows[i].area));
    area = area + rows[i].area;
    size += length(rows[i].area);
  }
  equation.direction = unit(equation.direction);
  for (auto& term : equation.terms) {
    term.second /= rows[first].kind == Row::Kind::normal ? size : length(area);
  }
  return equation;
}

/// Orthonormal equations, from those that are added for as long as they say something new.
class Fixed {
 public:
  explicit Fixed(std::span<const Row> rows) {
    std::vector<bool> is_used(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].kind == Row::Kind::component) {
        add(equation_of(rows[i]));
      } else if (!is_used[i]) {
        add(surface_equation(rows, i, is_used));
      }
    }
  }

  [[nodiscard]] const std::vector<Equation>& equations() const { return equations_; }

  /// What an equation says beyond these.
  [[nodiscard]] Equation rest_of(Equation equation) const {
    for (const Equation& known : equations_) {
      equation.add(-dot(equation.direction, known.direction), known);
    }
    return equation;
  }

  /// Whether any of an axis lies in their span.
  [[nodiscard]] bool touches(int axis) const {
    return std::ranges::any_of(
        equations_, [&](const Equation& known) { return std::abs(known.direction[axis]) > 1e-12; });
  }

  [[nodiscard]] Equation along(int axis) const {
    Equation result;
    for (const Equation& known : equations_) result.add(known.direction[axis], known);
    return result;
  }

  /// Their directions, and then others at right angles.
  [[nodiscard]] fe::Frame axes(int size) const {
    Fixed whole = *this;
    for (int axis = 0; axis < size; ++axis) whole.add({fe::unit_frame[axis]}, 0.5);
    fe::Frame frame = fe::unit_frame;
    for (int axis = 0; axis < size; ++axis) frame[axis] = whole.equations_[axis].direction;
    return frame;
  }

 private:
  /// A normal is known only as well as the mesh follows its surface. So one that is near the axis
  /// of a fixed component counts as that axis.
  void add(Equation equation, double least = 1e-6) {
    for (const Equation& known : equations_) {
      if (known.is_normal != equation.is_normal) least = std::max(least, 0.25);
    }
    equation = rest_of(std::move(equation));
    const double size = length(equation.direction);
    if (size < least) return;
    equations_.push_back({.is_normal = equation.is_normal});
    equations_.back().add(1 / size, equation);
  }

  std::vector<Equation> equations_;
};

/// The entries and turns of the nodes of each site that has more than itself, or a turn.
using Members = std::map<std::int32_t, std::vector<std::pair<std::int32_t, const fe::Frame*>>>;

Members tied_members(const SpaceState& space) {
  Members members;
  for (const FieldLayout& field : space.fields) {
    for (std::int32_t node = 0; field.ties && node < field.map->node_count(); ++node) {
      const std::int32_t first = field.ties->firsts[node];
      if (first == node && field.ties->turns[node] == nullptr) continue;
      auto& list = members[field.entry(first)];
      if (list.empty() && first != node) list.emplace_back(field.entry(first), nullptr);
      list.emplace_back(field.entry(node), field.ties->turns[node]);
    }
  }
  return members;
}

void settle(Sites& sites, const Row& row, const Fixed& fixed, const Members& members) {
  std::vector<int> axes;
  for (int axis = 0; axis < row.size; ++axis) {
    if (fixed.touches(axis)) axes.push_back(axis);
  }
  const bool is_aligned = axes.size() == fixed.equations().size();
  const fe::Frame own = is_aligned ? fe::unit_frame : fixed.axes(row.size);
  const auto settle_node = [&](std::int32_t entry, const fe::Frame* turn) {
    for (int i = 0; i < std::ssize(fixed.equations()); ++i) {
      sites.fixed.push_back(entry + (is_aligned ? axes[i] : i));
      (is_aligned ? fixed.along(axes[i]) : fixed.equations()[i]).append_to(sites.fixed_values);
    }
    if (is_aligned && turn == nullptr) return;
    sites.turned.push_back(entry);
    for (Point& axis : sites.axes.emplace_back(own)) {
      if (turn != nullptr) axis = fe::Embedding{{}, *turn}(axis);
    }
  };
  const auto tied = members.find(row.site);
  if (tied == members.end()) return settle_node(row.site, nullptr);
  for (const auto& [entry, turn] : tied->second) settle_node(entry, turn);
}

/// What holds on the copy must follow from what holds on the source, as far as that says anything.
void compare(Sites& sites, std::span<const Row> source, std::span<const Row> copy) {
  const Fixed on_source(source);
  const Fixed on_copy(copy);
  for (const Equation& equation : on_copy.equations()) {
    const Equation gap = on_source.rest_of(equation);
    if (length(gap.direction) > 1e-9) continue;
    gap.append_to(sites.seam_gaps);
    sites.seams.push_back({{source[0].condition, copy[0].condition}, source[0].seam / 2});
  }
}

}  // namespace

Sites::Sites(const SpaceState& space, std::span<const Row> rows) {
  const Members members = tied_members(space);
  std::span<const Row> last;
  while (!rows.empty()) {
    const Row& row = rows[0];
    const auto end = std::ranges::find_if(
        rows, [&](const Row& other) { return other.site != row.site || other.seam != row.seam; });
    const std::span<const Row> alike(rows.begin(), end);
    const bool is_plain = row.size == 1 && row.kind == Row::Kind::component && row.value >= 0 &&
                          row.direction[0] == 1 && members.empty();
    if (row.seam == 0 && is_plain) {
      fixed.push_back(row.site);
      fixed_values.columns.push_back(row.value);
      fixed_values.values.push_back(1);
      fixed_values.starts.push_back(std::ssize(fixed));
    } else if (row.seam == 0) {
      settle(*this, row, Fixed(alike), members);
    } else if (row.seam % 2 == 0 && last[0].seam == row.seam - 1) {
      compare(*this, last, alike);
    }
    last = alike;
    rows = {end, rows.end()};
  }
}

}  // namespace kiln::fem
