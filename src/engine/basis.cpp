#include "kiln/basis.hpp"

#include <algorithm>
#include <cmath>

#include "engine/evaluation.hpp"
#include "engine/matrix.hpp"
#include "engine/tensor.hpp"
#include "kiln/element/line.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

std::vector<double> lobatto_nodes(int order) {
  require(order >= 0 && order < Quadrature::max_points, "a basis has order 0 to {}, not {}",
          Quadrature::max_points - 1, order);
  return fe::line_nodes(order, fe::Spacing::lobatto);
}

void check_places(const char* what, std::vector<double> places) {
  require(!places.empty() && places.size() <= Quadrature::max_points,
          "a basis has 1 to {} {} along an axis, not {}", Quadrature::max_points, what,
          places.size());
  require(std::ranges::all_of(places, [](double x) { return std::isfinite(x); }),
          "the {} of a basis must be finite", what);
  std::ranges::sort(places);
  require(std::ranges::adjacent_find(places) == places.end(), "the {} of a basis must be distinct",
          what);
}

void check_dimension(int dimension) {
  require(dimension >= 1 && dimension <= 3, "a basis has 1, 2 or 3 dimensions, not {}", dimension);
}

int quantities_of(Conformity conformity, int dimension, Evaluation evaluation) {
  switch (evaluation) {
    case Evaluation::value:
      return conformity == Conformity::h1 ? 1 : dimension;
    case Evaluation::gradient:
      return conformity == Conformity::h1 ? dimension : 0;
    case Evaluation::divergence:
      return conformity == Conformity::hdiv ? 1 : 0;
    case Evaluation::curl:
      return conformity != Conformity::hcurl ? 0 : (dimension == 3 ? 3 : 1);
    default:
      return 0;
  }
}

std::shared_ptr<const Tabulation> checked(Tabulation table) {
  check_dimension(table.dimension);
  require(table.nodes >= 1 && table.points >= 1, "a basis cannot have {} nodes and {} points",
          table.nodes, table.points);
  const auto check = [&](const char* what, const std::vector<double>& matrix,
                         Evaluation evaluation) {
    const int quantities = quantities_of(table.conformity, table.dimension, evaluation);
    require(matrix.size() == std::size_t{1} * quantities * table.points * table.nodes,
            "the {} of this basis are {} x {} points x {} nodes numbers, not {}", what, quantities,
            table.points, table.nodes, matrix.size());
    require(std::ranges::all_of(matrix, [](double x) { return std::isfinite(x); }),
            "the {} of a basis must be finite", what);
  };
  check("values", table.values, Evaluation::value);
  check("derivatives", table.derivatives, engine::derivative_in(table.conformity));
  require(table.weights.empty() || std::ssize(table.weights) == table.points,
          "a rule has {} points but {} weights", table.points, table.weights.size());
  return std::make_shared<const Tabulation>(std::move(table));
}

Tabulation lagrange_line(const std::vector<double>& nodes, const Quadrature& rule) {
  check_places("nodes", nodes);
  check_places("points", rule.points);
  Tabulation table{1, Conformity::h1, static_cast<int>(nodes.size()), rule.size()};
  // Extended precision leaves only the last rounding in the tables.
  for (const long double x : rule.points) {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const auto [value, slope] = fe::lagrange_polynomial(nodes, node, x);
      table.values.push_back(static_cast<double>(value));
      table.derivatives.push_back(static_cast<double>(slope));
    }
  }
  return table;
}

bool interpolates_nothing(const Tabulation& table) {
  return table.conformity == Conformity::h1 && table.nodes == table.points &&
         table.values == engine::Matrix::identity(table.nodes).entries;
}

/// The Kronecker product of `line` along every axis but `special_axis`, which has `special`.
void append_product(const engine::Matrix& line, const engine::Matrix& special, int special_axis,
                    int dimension, std::vector<double>& to) {
  for (int row = 0; row < engine::power(line.rows, dimension); ++row) {
    for (int column = 0; column < engine::power(line.columns, dimension); ++column) {
      double product = 1;
      for (int d = 0, i = row, j = column; d < dimension; ++d, i /= line.rows, j /= line.columns) {
        product *= (d == special_axis ? special : line)(i % line.rows, j % line.columns);
      }
      to.push_back(product);
    }
  }
}

}  // namespace

Basis::Basis(int dimension, Quadrature rule, Tabulation line)
    : dimension_(dimension), rule_(std::move(rule)), table_(checked(std::move(line))) {
  check_dimension(dimension);
  require(rule_.weights.size() == rule_.points.size(), "a rule has {} points but {} weights",
          rule_.points.size(), rule_.weights.size());
  is_collocated_ = interpolates_nothing(*table_);
}

Basis::Basis(int dimension, int order, const Quadrature& rule)
    : Basis(dimension, lobatto_nodes(order), rule) {}

Basis::Basis(int dimension, std::vector<double> nodes, const Quadrature& rule)
    : Basis(dimension, rule, lagrange_line(nodes, rule)) {
  nodes_ = std::move(nodes);
  is_collocated_ = nodes_ == rule_.points;
}

Basis Basis::from_matrices(int dimension, Quadrature rule, std::vector<double> interpolation,
                           std::vector<double> derivative) {
  const int points = rule.size();
  const auto nodes = static_cast<int>(interpolation.size() / std::max(1, points));
  require(std::max(nodes, points) <= Quadrature::max_points,
          "a basis has 1 to {} nodes and points along an axis, not {} and {}",
          Quadrature::max_points, nodes, points);
  return {dimension, std::move(rule),
          Tabulation{1, Conformity::h1, nodes, points, std::move(interpolation),
                     std::move(derivative)}};
}

Basis::Basis(Tabulation table)
    : dimension_(table.dimension), is_tensor_(false), table_(checked(std::move(table))) {
  is_collocated_ = interpolates_nothing(*table_);
}

int Basis::nodes_per_element() const noexcept {
  return engine::power(table_->nodes, is_tensor_ ? dimension_ : 1);
}

int Basis::points_per_element() const noexcept {
  return engine::power(table_->points, is_tensor_ ? dimension_ : 1);
}

int Basis::quantities(Evaluation evaluation) const noexcept {
  return quantities_of(conformity(), dimension_, evaluation);
}

std::vector<double> Basis::matrix(Evaluation evaluation) const {
  require(quantities(evaluation) > 0, "this basis has no {}", engine::name_of(evaluation));
  const bool is_value = evaluation == Evaluation::value;
  if (!is_tensor_) return is_value ? table_->values : table_->derivatives;
  const engine::Matrix values{table_->values, table_->points, table_->nodes};
  const engine::Matrix slopes{table_->derivatives, table_->points, table_->nodes};
  std::vector<double> result;
  for (int d = 0; d < quantities(evaluation); ++d) {
    append_product(values, is_value ? values : slopes, d, dimension_, result);
  }
  return result;
}

std::vector<double> Basis::weights() const {
  if (!is_tensor_) return table_->weights;
  const engine::Matrix line{rule_.weights, rule_.size(), 1};
  std::vector<double> result;
  append_product(line, line, 0, dimension_, result);
  return result;
}

bool Basis::operator==(const Basis& other) const {
  return dimension_ == other.dimension_ && is_tensor_ == other.is_tensor_ &&
         nodes_ == other.nodes_ && rule_ == other.rule_ &&
         (table_ == other.table_ || *table_ == *other.table_);
}

}  // namespace kiln
