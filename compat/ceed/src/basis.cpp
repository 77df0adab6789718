// Making bases, and what can be asked of them.
#include "basis.hpp"

#include <algorithm>
#include <cmath>

using namespace kiln::ceed;

namespace {

int dimension_of(CeedElemTopology topology) { return static_cast<int>(topology) >> 16; }

CeedElemTopology box_of(int dimension) {
  if (dimension == 1) return CEED_TOPOLOGY_LINE;
  return dimension == 2 ? CEED_TOPOLOGY_QUAD : CEED_TOPOLOGY_HEX;
}

CeedFESpace space_of(const kiln::Basis& basis) {
  if (basis.conformity() == kiln::Conformity::h1) return CEED_FE_SPACE_H1;
  return basis.conformity() == kiln::Conformity::hdiv ? CEED_FE_SPACE_HDIV : CEED_FE_SPACE_HCURL;
}

void check_counts(CeedInt nodes, CeedInt points) {
  check(nodes > 0 && points > 0, CEED_ERROR_DIMENSION, "a basis cannot have {} nodes and {} points",
        nodes, points);
}

BasisRef make_tabulated(Ceed ceed, kiln::Conformity conformity, CeedElemTopology topology,
                        CeedInt components, CeedInt nodes, CeedInt points, const double* values,
                        const double* derivatives, const double* places, const double* weights) {
  check_counts(nodes, points);
  const int dimension = dimension_of(topology);
  const int serial = static_cast<int>(topology) & 0xffff;
  check(dimension >= 1 && dimension <= 3 && serial <= 6 &&
            dimension == 1 + (serial > 0) + (serial > 2),
        CEED_ERROR_DIMENSION, "{} is not a CeedElemTopology", static_cast<int>(topology));
  const bool is_scalar = conformity == kiln::Conformity::h1;
  const bool has_vector_derivative =
      is_scalar || (conformity == kiln::Conformity::hcurl && dimension == 3);
  const std::size_t entries = std::size_t{1} * nodes * points;
  const kiln::Basis basis(kiln::Tabulation{
      dimension, conformity, nodes, points, numbers(values, entries * (is_scalar ? 1 : dimension)),
      numbers(derivatives, entries * (has_vector_derivative ? dimension : 1)),
      numbers(weights, points)});
  BasisRef result = make_basis(ceed, basis, components, topology);
  result->points = numbers(places, std::size_t{1} * points * dimension);
  return result;
}

const kiln::Basis& tensor_basis(CeedBasis basis) {
  check(basis->get().is_tensor(), CEED_ERROR_MINOR,
        "this basis is no tensor product, so it has no 1D part");
  return basis->get();
}

/// Null if the basis has no such matrix.
const double* matrix_if_any(CeedBasis basis, CeedEvalMode mode) {
  return basis->get().quantities(evaluation_of(mode)) == 0 ? nullptr : basis->matrix(mode).data();
}

std::string row_of(std::span<const double> values) {
  std::string text;
  for (const double value : values)
    text += fmt::format("\t{: 12.8f}", std::abs(value) > 1e-14 ? value : 0.0);
  return text + "\n";
}

std::string table_of(const std::string& name, std::span<const double> matrix, std::size_t columns) {
  std::string text = fmt::format("  {}:\n", name);
  for (std::size_t row = 0; row < matrix.size() / columns; ++row) {
    text += fmt::format("    [{}]{}", row, row_of(matrix.subspan(row * columns, columns)));
  }
  return text;
}

void put_rule(const kiln::Quadrature& rule, double* points, double* weights) {
  if (points != nullptr) std::ranges::copy(rule.points, points);
  if (weights != nullptr) std::ranges::copy(rule.weights, weights);
}

}  // namespace

std::vector<double> kiln::ceed::numbers(const double* values, std::size_t count) {
  return values == nullptr ? std::vector<double>(count)
                           : std::vector<double>(values, values + count);
}

kiln::Evaluation kiln::ceed::evaluation_of(CeedEvalMode mode) {
  switch (mode) {
    case CEED_EVAL_NONE:
      return Evaluation::stored;
    case CEED_EVAL_INTERP:
      return Evaluation::value;
    case CEED_EVAL_GRAD:
      return Evaluation::gradient;
    case CEED_EVAL_DIV:
      return Evaluation::divergence;
    case CEED_EVAL_CURL:
      return Evaluation::curl;
    case CEED_EVAL_WEIGHT:
      return Evaluation::weight;
  }
  throw Failure(CEED_ERROR_MINOR, fmt::format("{} is not a CeedEvalMode", static_cast<int>(mode)));
}

BasisRef kiln::ceed::make_basis(Ceed ceed, const Basis& basis, CeedInt components,
                                CeedElemTopology topology) {
  check(components > 0, CEED_ERROR_DIMENSION, "a basis cannot have {} components", components);
  BasisRef result = make<CeedBasis_private>(ceed);
  result->made = basis;
  result->components = components;
  result->topology = topology;
  if (basis.is_tensor()) {
    result->points = basis.rule().points;
    result->weights = basis.rule().weights;
    result->line_values = basis.interpolation();
    result->line_derivatives = basis.derivative();
  } else {
    result->weights = basis.weights();
    result->weights.resize(basis.points_per_element());
    result->points.resize(result->weights.size() * basis.dimension());
  }
  const std::scoped_lock lock(ceed->bases_mutex);
  ceed->bases.push_back(result);
  return result;
}

CeedBasis_private::~CeedBasis_private() {
  if (is_stand_in()) return;
  const std::scoped_lock lock(ceed->bases_mutex);
  std::erase(ceed->bases, this);
}

CeedInt CeedBasis_private::size_of(CeedEvalMode mode) const {
  if (mode == CEED_EVAL_WEIGHT) return 1;
  const int quantities = mode == CEED_EVAL_NONE ? 0 : get().quantities(evaluation_of(mode));
  check(quantities > 0, CEED_ERROR_INCOMPATIBLE, "a basis in an {} has no evaluation mode '{}'",
        CeedFESpaces[space_of(get())], CeedEvalModes[mode]);
  return quantities * components;
}

const std::vector<double>& CeedBasis_private::matrix(CeedEvalMode mode) {
  std::vector<double>& kept = matrices[mode];
  if (kept.empty()) kept = get().matrix(evaluation_of(mode));
  return kept;
}

double CeedBasis_private::entry(CeedEvalMode mode, int quantity, int point, int node) {
  const kiln::Basis& basis = get();
  if (!basis.is_tensor()) {
    const std::size_t row = std::size_t{1} * quantity * basis.points_per_element() + point;
    return matrix(mode)[row * basis.nodes_per_element() + node];
  }
  const int rows = basis.rule().size(), columns = basis.order() + 1;
  double product = 1;
  for (int axis = 0; axis < basis.dimension(); ++axis, point /= rows, node /= columns) {
    const auto& line = mode == CEED_EVAL_GRAD && axis == quantity ? line_derivatives : line_values;
    product *= line[point % rows * columns + node % columns];
  }
  return product;
}

std::string CeedBasis_private::describe() {
  const kiln::Basis& basis = get();
  const char* suffix = basis.is_tensor() ? "1d" : "";
  const int nodes = basis.is_tensor() ? basis.order() + 1 : basis.nodes_per_element();
  std::string text = fmt::format(
      "CeedBasis in a {} on a {} element\n  P: {}\n  Q: {}\n  dimension: {}\n  field components: "
      "{}\n",
      CeedFESpaces[space_of(basis)], CeedElemTopologies[topology], nodes, weights.size(),
      basis.dimension(), components);
  text += fmt::format("  {:10}{}", fmt::format("qref{}:", suffix), row_of(points));
  text += fmt::format("  {:10}{}", fmt::format("qweight{}:", suffix), row_of(weights));
  if (basis.is_tensor()) {
    return text + table_of("interp1d", line_values, nodes) +
           table_of("grad1d", line_derivatives, nodes);
  }
  for (const auto& [name, mode] : {std::pair{"interp", CEED_EVAL_INTERP},
                                   {"grad", CEED_EVAL_GRAD},
                                   {"div", CEED_EVAL_DIV},
                                   {"curl", CEED_EVAL_CURL}}) {
    if (matrix_if_any(this, mode) != nullptr) text += table_of(name, matrix(mode), nodes);
  }
  return text;
}

int CeedBasisCreateTensorH1Lagrange(Ceed ceed, CeedInt dimension, CeedInt components, CeedInt nodes,
                                    CeedInt points, CeedQuadMode rule, CeedBasis* basis) {
  return guard(ceed, [&] {
    check_counts(nodes, points);
    const kiln::Basis made(
        dimension, nodes - 1,
        rule == CEED_GAUSS ? kiln::Quadrature::gauss(points) : kiln::Quadrature::lobatto(points));
    *basis = make_basis(ceed, made, components, box_of(dimension)).share();
  });
}

int CeedBasisCreateTensorH1(Ceed ceed, CeedInt dimension, CeedInt components, CeedInt nodes,
                            CeedInt points, const CeedScalar* values, const CeedScalar* derivatives,
                            const CeedScalar* places, const CeedScalar* weights, CeedBasis* basis) {
  return guard(ceed, [&] {
    check_counts(nodes, points);
    const std::size_t entries = std::size_t{1} * nodes * points;
    const auto made =
        kiln::Basis::from_matrices(dimension, {numbers(places, points), numbers(weights, points)},
                                   numbers(values, entries), numbers(derivatives, entries));
    *basis = make_basis(ceed, made, components, box_of(dimension)).share();
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_TABULATED(Name, conformity)                                                       \
  int CeedBasisCreate##Name(Ceed ceed, CeedElemTopology topology, CeedInt components,          \
                            CeedInt nodes, CeedInt points, const CeedScalar* values,           \
                            const CeedScalar* derivatives, const CeedScalar* places,           \
                            const CeedScalar* weights, CeedBasis* basis) {                     \
    return guard(ceed, [&] {                                                                   \
      *basis = make_tabulated(ceed, kiln::Conformity::conformity, topology, components, nodes, \
                              points, values, derivatives, places, weights)                    \
                   .share();                                                                   \
    });                                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_TABULATED(H1, h1)
KILN_TABULATED(Hdiv, hdiv)
KILN_TABULATED(Hcurl, hcurl)

int CeedBasisCreateProjection(CeedBasis from, CeedBasis to, CeedBasis* basis) {
  return guard(from, [&] {
    check_real(to, "the basis to project onto");
    *basis = make_basis(to->ceed, kiln::Basis::projection(from->get(), to->get()), from->components,
                        from->topology)
                 .share();
  });
}

int CeedGaussQuadrature(CeedInt count, CeedScalar* points, CeedScalar* weights) {
  return guard([&] { put_rule(kiln::Quadrature::gauss(count), points, weights); });
}

int CeedLobattoQuadrature(CeedInt count, CeedScalar* points, CeedScalar* weights) {
  return guard([&] { put_rule(kiln::Quadrature::lobatto(count), points, weights); });
}

int CeedBasisGetNumQuadratureComponents(CeedBasis basis, CeedEvalMode mode, CeedInt* count) {
  return guard(basis, [&] {
    const bool is_single = mode == CEED_EVAL_NONE || mode == CEED_EVAL_WEIGHT;
    put(count, is_single ? 1 : basis->size_of(mode) / basis->components);
  });
}

int CeedBasisGetTopologyDimension(CeedElemTopology topology, CeedInt* dimension) {
  return guard([&] { put(dimension, dimension_of(topology)); });
}

KILN_GETTER(CeedBasis, GetDimension, CeedInt, self->get().dimension())
KILN_GETTER(CeedBasis, GetTopology, CeedElemTopology, self->topology)
KILN_GETTER(CeedBasis, GetFESpace, CeedFESpace, space_of(self->get()))
KILN_GETTER(CeedBasis, GetNumComponents, CeedInt, self->components)
KILN_GETTER(CeedBasis, GetNumNodes, CeedInt, self->get().nodes_per_element())
KILN_GETTER(CeedBasis, GetNumNodes1D, CeedInt, tensor_basis(self).order() + 1)
KILN_GETTER(CeedBasis, GetNumQuadraturePoints, CeedInt, self->get().points_per_element())
KILN_GETTER(CeedBasis, GetNumQuadraturePoints1D, CeedInt, tensor_basis(self).rule().size())
KILN_GETTER(CeedBasis, IsTensor, bool, self->get().is_tensor())
KILN_GETTER(CeedBasis, IsCollocated, bool, self->get().is_collocated())
KILN_GETTER(CeedBasis, GetQRef, const CeedScalar*, self->points.data())
KILN_GETTER(CeedBasis, GetQWeights, const CeedScalar*, self->weights.data())
KILN_GETTER(CeedBasis, GetInterp, const CeedScalar*, matrix_if_any(self, CEED_EVAL_INTERP))
KILN_GETTER(CeedBasis, GetGrad, const CeedScalar*, matrix_if_any(self, CEED_EVAL_GRAD))
KILN_GETTER(CeedBasis, GetDiv, const CeedScalar*, matrix_if_any(self, CEED_EVAL_DIV))
KILN_GETTER(CeedBasis, GetCurl, const CeedScalar*, matrix_if_any(self, CEED_EVAL_CURL))
KILN_GETTER(CeedBasis, GetInterp1D, const CeedScalar*,
            (tensor_basis(self), self->line_values.data()))
KILN_GETTER(CeedBasis, GetGrad1D, const CeedScalar*,
            (tensor_basis(self), self->line_derivatives.data()))
