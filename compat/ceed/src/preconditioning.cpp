// Operators made from others: levels of a multigrid, and element inverses.
#include <algorithm>

#include "kiln/transfer.hpp"
#include "operator.hpp"

using namespace kiln::ceed;

namespace {

struct Level {
  CeedVector sharers;  ///< How many ranks or sub-operators have each fine entry.
  CeedElemRestriction restriction;
  CeedBasis basis;
  CeedOperator *coarse, *to_fine, *to_coarse;
};

OperatorRef coarsened(CeedOperator fine, const Level& level) {
  OperatorRef coarse = make_operator(fine->ceed, fine->function);
  coarse->is_at_points = fine->is_at_points;
  coarse->point_lists = fine->point_lists;
  coarse->point_coordinates = fine->point_coordinates;
  coarse->name = fine->name;
  for (const auto* side : {&fine->inputs, &fine->outputs}) {
    for (CeedOperatorField field : *side) {
      if (field->is_active()) {
        coarse->set_field(field->declared->name, level.restriction, level.basis, field->vector);
      } else {
        coarse->set_field(field->declared->name, field->restriction, field->basis, field->vector);
      }
    }
  }
  return coarse;
}

/// One over the number of elements, on all ranks, that have each entry.
VectorRef shares_of(CeedElemRestriction plain, CeedVector sharers) {
  Ceed ceed = plain->ceed;
  const kiln::Restriction& map = plain->get();
  const auto size = static_cast<CeedSize>(map.size());
  const auto by_element = ceed->device.allocate<double>(map.size_by_element());
  map.gather(entries(ceed, sharers, size, Access::read, "the multiplicity"), by_element);
  VectorRef shares = make_vector(ceed, plain->size);
  shares->fill(0);
  map.scatter_add(by_element, entries(ceed, shares, size, Access::modify, "the shares"));
  invert_entries(shares);
  return shares;
}

/// `projection` gives the coarse functions at the fine nodes.
void make_level(CeedOperator fine, const Level& level,
                const std::function<kiln::Basis(const kiln::Basis&)>& projection) {
  check_real(level.restriction, "the coarse restriction");
  check_real(level.basis, "the coarse basis");
  const CeedOperatorField_private& active = fine->active_field(false);
  check_real(active.basis, "the fine operator's active basis");
  const OperatorRef coarse = coarsened(fine, level);
  if (level.to_fine != nullptr || level.to_coarse != nullptr) {
    Ceed ceed = fine->ceed;
    const CeedInt components = level.basis->components;
    const BasisRef basis =
        make_basis(ceed, projection(active.basis->get()), components, level.basis->topology);
    const RestrictionRef plain = without_orientation(active.restriction);
    const VectorRef shares = shares_of(plain, level.sharers);
    for (const bool is_upwards : {true, false}) {
      CeedOperator* result = is_upwards ? level.to_fine : level.to_coarse;
      if (result == nullptr) continue;
      const QFunctionRef scale = make_gallery_function(ceed, "Scale");
      scale->add_field(false,
                       {"input", components, is_upwards ? CEED_EVAL_INTERP : CEED_EVAL_NONE});
      scale->add_field(false, {"scale", components, CEED_EVAL_NONE});
      scale->add_field(true,
                       {"output", components, is_upwards ? CEED_EVAL_NONE : CEED_EVAL_INTERP});
      scale->flops = components;
      const OperatorRef transfer = make_operator(ceed, scale);
      transfer->name = (is_upwards ? "prolongation" : "restriction") +
                       (fine->name.empty() ? "" : " for " + fine->name);
      transfer->set_field(is_upwards ? "input" : "output", level.restriction, basis,
                          CEED_VECTOR_ACTIVE);
      transfer->set_field("scale", plain, CEED_BASIS_NONE, shares);
      transfer->set_field(is_upwards ? "output" : "input", active.restriction, CEED_BASIS_NONE,
                          CEED_VECTOR_ACTIVE);
      *result = transfer.share();
    }
  }
  if (level.coarse != nullptr) *level.coarse = coarse.share();
}

std::vector<double> given_matrix(const double* matrix, int rows, int columns) {
  check(matrix != nullptr, CEED_ERROR_INCOMPATIBLE, "a transfer needs the coarse-to-fine matrix");
  return numbers(matrix, std::size_t{1} * rows * columns);
}

}  // namespace

int CeedOperatorMultigridLevelCreate(CeedOperator fine, CeedVector sharers,
                                     CeedElemRestriction restriction, CeedBasis basis,
                                     CeedOperator* coarse, CeedOperator* to_fine,
                                     CeedOperator* to_coarse) {
  return guard(fine, [&] {
    make_level(
        fine, {sharers, restriction, basis, coarse, to_fine, to_coarse},
        [&](const kiln::Basis& upper) { return kiln::Basis::projection(basis->get(), upper); });
  });
}

int CeedOperatorMultigridLevelCreateTensorH1(CeedOperator fine, CeedVector sharers,
                                             CeedElemRestriction restriction, CeedBasis basis,
                                             const CeedScalar* matrix, CeedOperator* coarse,
                                             CeedOperator* to_fine, CeedOperator* to_coarse) {
  return guard(fine, [&] {
    make_level(fine, {sharers, restriction, basis, coarse, to_fine, to_coarse},
               [&](const kiln::Basis& upper) {
                 check(upper.is_tensor() && basis->get().is_tensor(), CEED_ERROR_INCOMPATIBLE,
                       "both bases must be tensor products");
                 const int rows = upper.order() + 1;
                 const std::vector<double> values =
                     given_matrix(matrix, rows, basis->get().order() + 1);
                 return kiln::Basis::from_matrices(upper.dimension(),
                                                   {numbers(nullptr, rows), numbers(nullptr, rows)},
                                                   values, numbers(nullptr, values.size()));
               });
  });
}

int CeedOperatorMultigridLevelCreateH1(CeedOperator fine, CeedVector sharers,
                                       CeedElemRestriction restriction, CeedBasis basis,
                                       const CeedScalar* matrix, CeedOperator* coarse,
                                       CeedOperator* to_fine, CeedOperator* to_coarse) {
  return guard(fine, [&] {
    make_level(fine, {sharers, restriction, basis, coarse, to_fine, to_coarse},
               [&](const kiln::Basis& upper) {
                 const int rows = upper.nodes_per_element(),
                           columns = basis->get().nodes_per_element();
                 const std::vector<double> values = given_matrix(matrix, rows, columns);
                 return kiln::Basis(
                     kiln::Tabulation{upper.dimension(), kiln::Conformity::h1, columns, rows,
                                      values, numbers(nullptr, values.size() * upper.dimension())});
               });
  });
}

int CeedOperatorCompositeGetMultiplicity(CeedOperator op, CeedInt skip_count, CeedInt* skipped,
                                         CeedVector sharers) {
  return guard(op, [&] {
    check(op->is_sum, CEED_ERROR_MINOR, "this needs an operator from CeedOperatorCreateComposite");
    check_real(sharers, "the result");
    op->freeze();
    sharers->fill(0);
    double* total = sharers->on_host(Access::modify);
    for (CeedInt i = 0; i < std::ssize(op->parts); ++i) {
      if (skip_count > 0 && std::count(skipped, skipped + skip_count, i) > 0) continue;
      const kiln::Restriction& map = op->parts[i]->active_field(false).restriction->get();
      check(map.size() <= static_cast<std::size_t>(sharers->length()), CEED_ERROR_DIMENSION,
            "the result needs {} entries, but has {}", map.size(), sharers->length());
      const auto counts = map.device().allocate<double>(map.size());
      map.multiplicity(counts);
      double* entry = total;
      for (const double count : counts.download()) *entry++ += count > 0 ? 1 : 0;
    }
  });
}

int CeedOperatorCreateFDMElementInverse(CeedOperator op, CeedOperator* inverse,
                                        CeedRequest* request) {
  return guard(op, [&] {
    put(request, nullptr);
    op->check_has_fields();
    const OperatorRef result = make<CeedOperator_private>(op->ceed);
    result->made = kiln::element_inverse(op->prepare());
    op->check_status();
    result->elements = op->elements;
    result->input_size = op->output_size;
    result->output_size = op->input_size;
    *inverse = result.share();
  });
}
