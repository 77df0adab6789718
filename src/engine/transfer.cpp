#include "kiln/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "embedded/engine.hpp"
#include "engine/matrix.hpp"
#include "engine/restriction_state.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using engine::Matrix;

/// `from` times `factors` or over them, component by component, into `to`.
Operator scaling(const Field& from, const Field& factors, const Field& to,
                 const OperatorOptions& options, bool divides = false) {
  const int components = factors.size();
  PointFunction function{Source("kiln/scale.okl", embedded::scale_okl),
                         "kiln_scale",
                         {.defines = {{"COMPONENTS", components}, {"DIVIDES", divides ? 1 : 0}}}};
  function.twin = [components, divides](void*, std::int32_t points, const double* const* in,
                                        double* const* out) {
    const std::ptrdiff_t count = std::ptrdiff_t{components} * points;
    if (divides) {
      std::transform(in[0], in[0] + count, in[1], out[0], std::divides());
    } else {
      std::transform(in[0], in[0] + count, in[1], out[0], std::multiplies());
    }
  };
  return {function, {from, factors}, {to}, options};
}

/// The integrals of the products of a one-dimensional basis's values, or of its derivatives.
Matrix gram_matrix(const Basis& basis, std::vector<double> entries) {
  const Matrix plain{std::move(entries), basis.rule().size(), basis.order() + 1};
  Matrix weighted = plain;
  for (std::size_t i = 0; i < plain.entries.size(); ++i) {
    weighted.entries[i] *= basis.rule().weights[i / plain.columns];
  }
  return plain.transposed() * weighted;
}

Space active_space(const Operator& a) {
  std::optional<Space> space;
  for (const std::vector<Field>* side : {&a.inputs(), &a.outputs()}) {
    for (const Field& field : *side) {
      if (!field.is_active()) continue;
      require(field.evaluation != Evaluation::stored && field.basis && field.basis->is_tensor() &&
                  (!space ||
                   (field.restriction == space->restriction() && field.basis == space->basis())),
              "an element inverse of '{}' needs active fields of one space with a tensor basis",
              a.function().name);
      space.emplace(field.restriction.value(), *field.basis);
    }
  }
  require(space && !a.points(),
          "an element inverse of '{}' needs active fields, at a basis's points", a.function().name);
  return *space;
}

/// For each active number at a point, its place in [value, then each derivative][component].
std::vector<int> places_of_numbers(const std::vector<Field>& fields, int components) {
  std::vector<int> quantities;
  for (const Field& field : fields) {
    for (int k = 0; k < field.size() && field.is_active(); ++k) {
      quantities.push_back(field.evaluation == Evaluation::value ? k : components + k);
    }
  }
  return quantities;
}

/// The mean factor between each quantity and itself, as [element][quantity][component].
std::vector<double> mean_coefficients(const Operator& a, const Space& space) {
  const Memory on_device =
      engine::allocate_reals(a.device(), a.point_matrices_size(), a.options().precision);
  a.point_matrices(on_device);
  const std::vector<double> matrices = engine::download_reals(on_device);
  const std::vector<double> weights = space.basis().weights();
  const double volume = std::accumulate(weights.begin(), weights.end(), 0.0);
  const int components = space.restriction().components();
  const std::vector<int> columns = places_of_numbers(a.inputs(), components);
  const std::vector<int> rows = places_of_numbers(a.outputs(), components);
  const std::size_t each = std::size_t{1} * components * (1 + space.basis().dimension());
  std::vector<double> means(each * space.restriction().element_count());
  const double* entry = matrices.data();
  for (std::size_t first = 0; first < means.size(); first += each) {
    for (const int column : columns) {
      for (const int row : rows) {
        if (row == column) {
          means[first + row] += std::accumulate(entry, entry + weights.size(), 0.0) / volume;
        }
        entry += weights.size();
      }
    }
  }
  return means;
}

Transfer weighted_transfer(const Space& coarse, const Restriction& fine, const Memory& factors,
                           const OperatorOptions& options, bool divides) {
  require(coarse.restriction().components() == fine.components(),
          "a transfer cannot take {} components to {}", coarse.restriction().components(),
          fine.components());
  require(!fine.state().mixes_nodes, "a transfer cannot invert a restriction that mixes nodes");
  const Field weights = stored(PointData(fine.without_signs(), factors));
  return {scaling(value(coarse), weights, stored(fine), options, divides),
          scaling(stored(fine), weights, value(coarse), options, divides)};
}

}  // namespace

Transfer order_transfer(const Space& coarse, const Restriction& fine, const Memory& shares,
                        const OperatorOptions& options) {
  return weighted_transfer(coarse, fine, shares, options, false);
}

Transfer order_transfer(const Space& coarse, const Space& fine, const OperatorOptions& options) {
  const Basis& from = coarse.basis();
  const std::vector<double>& nodes = fine.basis().nodes();
  const Basis basis =
      from.nodes().empty() || nodes.empty()
          ? Basis::projection(from, fine.basis())
          : Basis(from.dimension(), from.nodes(), {nodes, std::vector<double>(nodes.size())});
  const Memory counts = engine::allocate_reals(fine.device(), fine.size(), options.precision);
  fine.restriction().multiplicity(counts);
  fine.gather_scatter().sum(counts);
  return weighted_transfer(Space(coarse.restriction(), basis), fine.restriction(), counts, options,
                           true);
}

Operator element_inverse(const Operator& a) {
  // A mode with no stiffness gets this share of the least that another mode has. With much less,
  // a caller's Schur complement of the inverse is lost in rounding.
  constexpr double share_of_constant_mode = 2e-4;
  const Space space = active_space(a);
  const Basis& basis = space.basis();
  const int n = basis.order() + 1;
  const int dimension = basis.dimension();
  const int components = space.restriction().components();
  const Modes modes =
      modes_of(gram_matrix(basis, basis.derivative()), gram_matrix(basis, basis.interpolation()));
  const std::vector<double> zeros(n);
  const Basis modal = Basis::from_matrices(dimension, {zeros, zeros}, modes.vectors.entries,
                                           std::vector<double>(modes.vectors.entries.size()));

  const std::vector<double> means = mean_coefficients(a, space);
  const std::int32_t elements = space.restriction().element_count();
  const Restriction layout = Restriction::at_points(a.device(), modal, elements, components);
  std::vector<double> factors(layout.size());
  std::vector<double> values(modal.points_per_element());
  for (std::int32_t e = 0; e < elements; ++e) {
    for (int c = 0; c < components; ++c) {
      const double* mean = &means[std::size_t{1} * e * components * (1 + dimension) + c];
      for (int mode = 0; mode < std::ssize(values); ++mode) {
        values[mode] = mean[0];
        for (int d = 0, rest = mode; d < dimension; ++d, rest /= n) {
          // The first mode is the constant, whose computed value is rounding alone.
          if (rest % n > 0) values[mode] += mean[(1 + d) * components] * modes.values[rest % n];
        }
      }
      double least = 0;
      for (const double v : values)
        least = v != 0 && (least == 0 || std::abs(v) < least) ? std::abs(v) : least;
      for (int mode = 0; mode < std::ssize(values) && least > 0; ++mode) {
        factors[layout.state().position(e, mode, c)] =
            1 / (values[mode] != 0 ? values[mode] : share_of_constant_mode * least);
      }
    }
  }
  OperatorOptions options{a.options().precision, a.options().deterministic};
  if (a.function().host) options.tuning.schedule = Schedule::unfused;
  const Field in_modes = value(Space(space.restriction(), modal));
  return scaling(
      in_modes,
      stored(PointData{layout, engine::upload_reals(a.device(), factors, options.precision)}),
      in_modes, options);
}

}  // namespace kiln
