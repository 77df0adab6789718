#include "form/lowering/pull_back.hpp"

#include <algorithm>
#include <unordered_map>

#include "form/fingerprint.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::form {
namespace {

using fe::Expr;
using fe::Family;
using Kind = Port::Kind;
using Role = Symbol::Role;

/// The symbols, ordered by where they stand in the graph. Those that tie are interchangeable.
std::vector<const Symbol*> ranked_symbols(const Graph& graph) {
  std::vector<std::uint64_t> context(graph.size());
  for (int i = 0; i < std::ssize(graph.roots); ++i) context[graph.roots[i]] += mix(0, i);
  std::vector<std::pair<std::uint64_t, const Symbol*>> found;
  std::map<std::pair<const void*, Role>, std::size_t> places;
  for (int i = graph.size() - 1; i >= 0; --i) {
    const Node& node = *graph.nodes[i];
    const std::uint64_t here = mix(context[i], node.hash);
    const bool commutes = node.op == Op::add || node.op == Op::multiply || node.op == Op::equal;
    for (int k = 0; k < 3 && node.operands[k]; ++k)
      context[graph.operands[i][k]] += mix(here, commutes ? 0 : k);
    if (!node.leaf || !node.leaf->symbol) continue;
    const Symbol* symbol = node.leaf->symbol.get();
    const auto [place, is_new] = places.try_emplace({symbol->identity, symbol->role}, found.size());
    if (is_new) found.emplace_back(0, symbol);
    found[place->second].first += here;
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return each.first; });
  std::vector<const Symbol*> symbols;
  symbols.reserve(found.size());
  for (const auto& [colour, symbol] : found) symbols.push_back(symbol);
  return symbols;
}

/// A field of a symbol, or the coordinates, as one side sees it.
struct Origin {
  Port port;
  Family family = Family::lagrange;
  int order = 1;
  int components = 1;  ///< On the reference cell.
};

class PullBack {
 public:
  PullBack(std::span<const Scalar> values, const Reference& reference, Ports& ports,
           Division division)
      : reference_(reference),
        ports_(ports),
        division_(division),
        dimension_(reference.dimension()),
        is_flat_(dimension_ == reference.space_dimension),
        values_(values.begin(), values.end()) {
    if (reference.kind == fe::Measure::Kind::interior_faces) values_ = with_default_sides();
    std::vector<Scalar> roots = values_;
    for (const Reference::Cell& cell : reference.sides) roots.push_back(cell.normal.entries()[0]);
    if (reference.turn) roots.push_back(reference.turn->entries()[0]);
    for (const Symbol* symbol : ranked_symbols(Graph(roots))) {
      ranks_.try_emplace({symbol->identity, symbol->role}, ranks_.size());
    }
    for (int side = 0; side < std::ssize(reference.sides); ++side) maps_.push_back(make_map(side));
    simplify_derivatives();
  }

  std::vector<Scalar> values() { return lowered(values_); }

  [[nodiscard]] Scalar measure() const {
    if (reference_.kind == fe::Measure::Kind::cells) return maps_[0].determinant.entries()[0];
    return dimension_ == 1 ? number(1) : length(maps_[0].area).entries()[0];
  }

 private:
  /// The map from the reference cell.
  struct Map {
    Expr jacobian;
    Expr determinant;
    Expr inverse;  ///< On a surface, the pseudo-inverse.
    Expr cofactors;
    Expr area;  ///< At a face: the normal times the face's measure.
  };
  struct Jet {
    Origin source;
    int component;
    std::vector<int> axes;
  };

  static Expr length(const Expr& vector) { return sqrt(inner(vector, vector)); }
  static Expr unit(const Expr& vector) { return vector / length(vector); }

  static fe::ElementKind kind_of(const Leaf& leaf) {
    return leaf.symbol->fields[field_entry(*leaf.symbol, leaf.entry).field];
  }
  static bool is_field(const Leaf& leaf) { return leaf.symbol && !leaf.symbol->fields.empty(); }

  /// What is continuous may come without a side.
  [[nodiscard]] std::vector<Scalar> with_default_sides() const {
    return rewrite(values_, [](const Scalar& node) -> Scalar {
      if (!node->leaf || node->leaf->side || node->leaf->has_role(Role::constant)) return nullptr;
      Leaf value = *node->leaf;
      const bool is_continuous =
          value.symbol
              ? is_field(value) && kind_of(value).family == Family::lagrange
              : value.quantity == Geometric::coordinates || value.quantity == Geometric::facet_area;
      require(is_continuous && value.axes.empty(),
              "in an integral over interior faces, {} has two values: give it a side, or take its "
              "jump or avg",
              value.description());
      value.side = fe::Side::plus;
      return leaf(value);
    });
  }

  Map make_map(int side) {
    const int n = reference_.space_dimension;
    const Origin x = coordinates(side);
    Map map{tabulate({n, dimension_}, {},
                     [&](int i) { return jet(x, i / dimension_, {i % dimension_}); })};
    if (side == 1 && reference_.turn) map.jacobian = lowered(*reference_.turn) * map.jacobian;
    if (is_flat_ && dimension_ > 1) {
      map.cofactors = cofac(map.jacobian);
      map.determinant = det(map.jacobian);
      map.inverse = inv(map.jacobian);
    } else {
      const Expr tangents = transpose(map.jacobian), metric = tangents * map.jacobian;
      map.determinant = length(dimension_ == 1 ? tangents[0] : cross(tangents[0], tangents[1]));
      map.inverse = cofac(metric) * tangents / (map.determinant * map.determinant);
      map.cofactors = map.determinant * transpose(map.inverse);
    }
    if (reference_.kind != fe::Measure::Kind::cells)
      map.area = map.cofactors * lowered(reference_.sides[side].normal);
    return map;
  }

  /// Finds where the form sees only the curl or the divergence of a gradient, and where second
  /// derivatives cancel.
  void simplify_derivatives() {
    adopt_if_equal([](const Scalar& node) {
      return node->leaf && node->leaf->axes.size() > 1 ? number(0) : nullptr;
    });
    std::map<std::array<int, 3>, Leaf> gradients;
    for (const Scalar& node : Graph(values_).nodes) {
      const Leaf* value = node->leaf.get();
      if (value == nullptr || value->axes.size() != 1 || !is_field(*value)) continue;
      const Family family = kind_of(*value).family;
      if (family == Family::raviart_thomas || (family == Family::nedelec && is_flat_))
        gradients[place_of(*value)] = *value;
    }
    for (const auto& [place, model] : gradients) {
      const auto reduced = [&, &place = place](const Scalar& node) {
        const Leaf* value = node->leaf.get();
        const bool is_own = value != nullptr && value->axes.size() == 1 && is_field(*value) &&
                            place_of(*value) == place;
        return is_own ? from_curl_or_divergence(*value) : nullptr;
      };
      if (are_equivalent(rewrite(values_, reduced), values_)) is_reduced_.push_back(place);
    }
  }

  void adopt_if_equal(const Rule& change) {
    const std::vector<Scalar> others = rewrite(values_, change);
    if (others != values_ && are_equivalent(others, values_)) values_ = others;
  }

  /// An entry of the simplest gradient that has the same curl, or divergence.
  [[nodiscard]] Scalar from_curl_or_divergence(const Leaf& value) const {
    const int row = field_entry(*value.symbol, value.entry).entry, column = value.axes[0];
    const auto at = [&](int i, int j) {
      Leaf other = value;
      other.entry += i - row;
      other.axes = {j};
      return leaf(other);
    };
    Scalar sum = number(0);
    if (kind_of(value).family == Family::nedelec)
      return row > column ? at(row, column) - at(column, row) : sum;
    for (int i = 0; i < reference_.space_dimension && row + column == 0; ++i) sum = sum + at(i, i);
    return sum;
  }

  /// The same entry, from the engine's curl or divergence.
  Scalar reduced_gradient(Origin source, int row, int column) {
    const Map& map = maps_[source.port.key.side];
    const bool is_curl = source.family == Family::nedelec;
    if (is_curl ? row <= column : row + column > 0) return number(0);
    source.port.key.evaluation = is_curl ? Evaluation::curl : Evaluation::divergence;
    source.port.size = is_curl && dimension_ == 3 ? 3 : 1;
    source.port.level = level_of(source, 1);
    const Expr value =
        tabulate({source.port.size}, {}, [&](int i) { return ports_.slot(source.port, i); });
    const Expr scale = 1 / map.determinant;
    if (source.port.size == 1) return (value[0] * scale).entries()[0];
    const int axis = 3 - row - column;
    return ((axis == 1 ? -1 : 1) * dot(map.jacobian[axis] * scale, value)).entries()[0];
  }

  [[nodiscard]] int rank_of(const Symbol& symbol) const {
    return ranks_.at({symbol.identity, symbol.role});
  }
  [[nodiscard]] static int side_of(const Leaf& value) {
    return value.side == fe::Side::minus ? 1 : 0;
  }
  [[nodiscard]] std::array<int, 3> place_of(const Leaf& value) const {
    return {rank_of(*value.symbol), field_entry(*value.symbol, value.entry).field, side_of(value)};
  }

  [[nodiscard]] Origin coordinates(int side) const {
    return {{{.kind = Kind::coordinates, .side = side}},
            Family::lagrange,
            reference_.geometry_order,
            reference_.space_dimension};
  }

  /// The degree of a derivative on the reference cell; negative if that is zero.
  [[nodiscard]] int degree_of(const Origin& source, int derivatives) const {
    const Reference::Cell& cell = reference_.sides[source.port.key.side];
    if (source.port.is(Kind::coordinates) && cell.is_affine) return 1 - derivatives;
    const bool falls = source.order == 0 || fe::reference_cell(cell.shape).is_simplex();
    return source.order - (falls ? derivatives : 0);
  }

  [[nodiscard]] Level level_of(const Origin& source, int derivatives) const {
    if (source.port.key.kind <= Kind::test) return Level::argument;
    return degree_of(source, derivatives) == 0 ? Level::cell : Level::point;
  }

  /// A derivative of a component on the reference cell.
  Scalar jet(const Origin& source, int component, std::vector<int> axes) {
    const int derivatives = static_cast<int>(axes.size());
    if (degree_of(source, derivatives) < 0) return number(0);
    std::ranges::sort(axes);
    Port port = source.port;
    port.key.axes = axes;
    port.size = source.components;
    port.level = level_of(source, derivatives);
    int entry = component;
    if (source.family < Family::nedelec && !axes.empty()) {
      port.key.axes.pop_back();
      port.key.evaluation = Evaluation::gradient;
      port.size *= dimension_;
      entry += axes.back() * source.components;
    }
    Scalar result = ports_.slot(port, entry);
    jets_.try_emplace(result, Jet{source, component, std::move(axes)});
    return result;
  }

  /// The derivative along x, y or z of what is pulled back already.
  Scalar along(const Scalar& value, int axis, int side) {
    const Graph graph({&value, 1});
    const Map& map = maps_[side];
    const bool divides_last = division_ == Division::last;
    Scalar sum = number(0);
    for (int own = 0; own < dimension_; ++own) {
      const Scalar slope = tangents(graph, [&](const Scalar& node) -> Scalar {
        const auto found = jets_.find(node);
        if (found == jets_.end()) return nullptr;
        Jet next = found->second;
        next.axes.push_back(own);
        return jet(next.source, next.component, next.axes);
      })[0];
      sum = sum +
            (divides_last ? map.cofactors(axis, own) : map.inverse(own, axis)).entries()[0] * slope;
    }
    return divides_last ? sum * (1 / map.determinant).entries()[0] : sum;
  }

  /// A Lagrange field's value, with its axes turned as the first side sees them.
  Expr lagrange_value(const Origin& source, const fe::Extents& shape) {
    Expr value = tabulate(shape, {}, [&](int i) { return jet(source, i, {}); });
    const int n = reference_.space_dimension;
    if (source.port.key.side == 0 || !reference_.turn) return value;
    const Expr turn = lowered(*reference_.turn);
    if (shape == fe::Extents{n}) return turn * value;
    return shape == fe::Extents{n, n} ? turn * value * transpose(turn) : value;
  }

  Scalar of_field(const Leaf& value) {
    const Symbol& symbol = *value.symbol;
    const auto [field, entry] = field_entry(symbol, value.entry);
    const fe::ElementKind& kind = symbol.fields[field];
    const Kind role = symbol.role == Role::function ? Kind::function
                      : symbol.role == Role::test   ? Kind::test
                                                    : Kind::trial;
    const bool is_mapped = kind.family >= Family::nedelec;
    const Origin source{{{role, rank_of(symbol), field, side_of(value)}, value.symbol},
                        kind.family,
                        kind.order,
                        is_mapped ? dimension_ : entry_count(kind.shape)};
    if (value.axes.size() == 1 && std::ranges::count(is_reduced_, place_of(value)) > 0) {
      return reduced_gradient(source, entry, value.axes[0]);
    }
    if (!is_mapped) {
      return derived(reference_.turn ? lagrange_value(source, kind.shape).entries()[entry]
                                     : jet(source, entry, {}),
                     value);
    }
    const Map& map = maps_[side_of(value)];
    const Expr own = tabulate({dimension_}, {}, [&](int i) { return jet(source, i, {}); });
    const Expr row = kind.family == Family::nedelec ? transpose(map.inverse)[entry]
                                                    : map.jacobian[entry] / map.determinant;
    return derived(dot(row, own).entries()[0], value);
  }

  Scalar of_geometry(const Leaf& value) {
    const int side = side_of(value);
    const bool is_at_face =
        value.quantity == Geometric::facet_normal || value.quantity == Geometric::facet_area;
    require(!is_at_face || reference_.kind != fe::Measure::Kind::cells,
            "{} has no meaning in an integral over cells; use ds or dS", value.description());
    const Expr tangents = transpose(maps_[side].jacobian);
    switch (value.quantity) {
      case Geometric::coordinates:
        return derived(jet(coordinates(side), value.entry, {}), value);
      case Geometric::cell_normal:
        return derived(unit(dimension_ == 1 ? perp(tangents[0]) : cross(tangents[0], tangents[1]))
                           .entries()[value.entry],
                       value);
      case Geometric::facet_normal: {
        const bool opposes = side == 1 && is_flat_ && value.axes.empty();
        return derived(
            (opposes ? -unit(maps_[0].area) : unit(maps_[side].area)).entries()[value.entry],
            value);
      }
      default:
        return ports_.slot(
            {.key = {Kind::size, static_cast<int>(value.quantity), 0, side}, .level = Level::cell},
            0);
    }
  }

  Scalar derived(Scalar value, const Leaf& model) {
    for (const int axis : model.axes) value = along(value, axis, side_of(model));
    return value;
  }

  Scalar of_leaf(const Leaf& value) {
    require(!value.side || reference_.kind == fe::Measure::Kind::interior_faces,
            "{} has a side, as in jump or avg, which only an integral over dS can take",
            value.description());
    if (!value.symbol) return of_geometry(value);
    if (is_field(value)) return of_field(value);
    const bool is_constant = value.has_role(Role::constant);
    return ports_.slot({{is_constant ? Kind::constant : Kind::cell_values, rank_of(*value.symbol),
                         0, side_of(value)},
                        value.symbol,
                        entry_count(value.symbol->shape),
                        is_constant ? Level::constant : Level::cell},
                       value.entry);
  }

  std::vector<Scalar> lowered(std::span<const Scalar> roots) {
    return map_nodes(Graph(roots), [&](const Scalar& node, const std::array<Scalar, 3>& operands) {
      if (node->leaf) return of_leaf(*node->leaf);
      if (node->op == Op::label) return operands[0];
      // A reciprocal can be hoisted out of what has an argument.
      if (node->op == Op::divide && node->terms != terms::plain)
        return operands[0] * (number(1) / operands[1]);
      return with_operands(node, operands);
    });
  }
  Expr lowered(const Expr& value) { return {value.shape(), lowered(value.entries())}; }

  const Reference& reference_;
  Ports& ports_;
  Division division_;
  int dimension_;
  bool is_flat_;
  std::vector<Scalar> values_;
  std::map<std::pair<const void*, Role>, int> ranks_;
  std::vector<Map> maps_;
  std::vector<std::array<int, 3>> is_reduced_;
  std::unordered_map<Scalar, Jet> jets_;
};

}  // namespace

Scalar pull_back(const Scalar& integrand, const Reference& reference, Ports& ports,
                 Division division) {
  PullBack pass({&integrand, 1}, reference, ports, division);
  return pass.values()[0] * pass.measure();
}

std::vector<Scalar> pull_back_values(std::span<const Scalar> values, const Reference& reference,
                                     Ports& ports) {
  return PullBack(values, reference, ports, Division::first).values();
}

}  // namespace kiln::form
