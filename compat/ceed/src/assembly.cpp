// Operators as matrices: diagonals, blocks, sparse entries and the QFunction's own matrices.
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "operator.hpp"
#include "sums.hpp"

using namespace kiln::ceed;

namespace {

void assemble_diagonal(CeedOperator op, CeedVector result, bool has_blocks, bool adds,
                       CeedRequest* request) {
  put(request, nullptr);
  check_real(result, "the result");
  const std::vector<CeedOperator> terms = op->terms();
  if (terms.empty() && !adds) result->fill(0);
  for (CeedOperator term : terms) {
    const kiln::Operator& made = term->prepare();
    const std::size_t size = made.output_size() * (has_blocks ? made.block_size() : 1);
    if (std::exchange(adds, true)) {
      Sums sums(op->ceed);
      const auto values = sums.place_for(
          entries(op->ceed, result, static_cast<CeedSize>(size), Access::modify, "the diagonal"));
      has_blocks ? made.add_point_block_diagonal(values) : made.add_diagonal(values);
      sums.finish();
    } else {
      const auto values = result_entries(op->ceed, result, size, "the diagonal");
      has_blocks ? made.point_block_diagonal(values) : made.diagonal(values);
    }
    term->check_status();
  }
}

/// An array that the caller will free.
using Indices = std::unique_ptr<CeedInt[], void (*)(void*)>;

Indices allocate_indices(std::size_t count) {
  Indices indices(static_cast<CeedInt*>(malloc(std::max<std::size_t>(count, 1) * sizeof(CeedInt))),
                  free);
  check(indices != nullptr, CEED_ERROR_MAJOR, "out of memory for {} indices", count);
  return indices;
}

std::size_t count_entries(CeedOperator op) {
  std::size_t count = 0;
  for (CeedOperator term : op->terms()) count += term->structure().coo_size();
  return count;
}

CeedInt active_numbers(const std::vector<CeedOperatorField>& fields) {
  CeedInt count = 0;
  for (CeedOperatorField field : fields) count += field->is_active() ? field->declared->size : 0;
  return count;
}

std::vector<CeedBasis> distinct_bases(const std::vector<CeedOperatorField>& fields) {
  std::vector<CeedBasis> bases;
  for (CeedOperatorField field : fields) {
    CeedBasis basis = field->basis;
    if (field->is_active() && std::ranges::count(bases, basis) == 0) bases.push_back(basis);
  }
  return bases;
}

/// Callers index the matrices by the E-layout of their restriction, so the two orders agree.
RestrictionRef matrix_layout(CeedOperator op) {
  op->check_has_fields();
  op->freeze();
  const CeedInt numbers = active_numbers(op->inputs) * active_numbers(op->outputs);
  check(numbers > 0, CEED_ERROR_INCOMPLETE, "assembly needs an active input and an active output");
  if (op->is_at_points) return with_components(op->point_lists, numbers);
  const CeedSize size = CeedSize{op->elements} * op->points * numbers;
  std::array<CeedInt, 3> strides{1, op->points, op->points * numbers};
  if (!op->ceed->is_host() && size > 0 && size <= INT32_MAX)
    strides = {1, op->elements * op->points, op->points};
  return make_strided(
      op->ceed,
      {.elements = op->elements, .nodes = op->points, .components = numbers, .size = size},
      strides.data());
}

void assemble_points(CeedOperator op, CeedElemRestriction layout, CeedVector result) {
  const kiln::Operator& made = op->prepare();
  const std::size_t size = made.point_matrices_size();
  const kiln::Strides own{1, op->points, CeedSize{op->points} * layout->components};
  if (!op->is_at_points && layout->strides[2] == own.element) {
    made.point_matrices(result_entries(op->ceed, result, size, "the matrices"));
    return op->check_status();
  }
  const auto by_element = op->ceed->device.allocate<double>(size);
  made.point_matrices(by_element);
  op->check_status();
  if (!op->is_at_points) {
    return kiln::Restriction::strided(op->ceed->device, op->elements, op->points,
                                      layout->components, own, size)
        .gather(by_element, result_entries(op->ceed, result, size, "the matrices"));
  }
  const std::vector<double> values = by_element.download();
  auto next = values.begin();
  double* by_point = result->on_host(Access::overwrite);
  for (CeedInt e = 0; e < op->elements; ++e) {
    const CeedInt count = layout->nodes_in(e);
    for (CeedInt i = 0; i < count * layout->components; ++i)
      by_point[layout->get().position(e, i % count, i / count)] = *next++;
  }
}

template <class Action>
void for_all(CeedOperator op, const Action& action) {
  action(op);
  for (CeedOperator part : op->parts) for_all(part, action);
}

}  // namespace

int CeedOperatorLinearAssembleDiagonal(CeedOperator op, CeedVector diagonal, CeedRequest* request) {
  return guard(op, [&] { assemble_diagonal(op, diagonal, false, false, request); });
}

int CeedOperatorLinearAssembleAddDiagonal(CeedOperator op, CeedVector diagonal,
                                          CeedRequest* request) {
  return guard(op, [&] { assemble_diagonal(op, diagonal, false, true, request); });
}

int CeedOperatorLinearAssemblePointBlockDiagonal(CeedOperator op, CeedVector blocks,
                                                 CeedRequest* request) {
  return guard(op, [&] { assemble_diagonal(op, blocks, true, false, request); });
}

int CeedOperatorLinearAssembleAddPointBlockDiagonal(CeedOperator op, CeedVector blocks,
                                                    CeedRequest* request) {
  return guard(op, [&] { assemble_diagonal(op, blocks, true, true, request); });
}

int CeedOperatorLinearAssemblePointBlockDiagonalSymbolic(CeedOperator op, CeedSize* count,
                                                         CeedInt** rows, CeedInt** columns) {
  return guard(op, [&] {
    const std::vector<CeedOperator> terms = op->terms();
    const RestrictionShape shape = terms.empty() ? RestrictionShape{.components = 1}
                                                 : *terms.front()->active_field(true).restriction;
    const CeedSize n = shape.components;
    const CeedSize node_stride = shape.component_stride == 1 ? n : 1;
    const CeedSize size = shape.size * n;
    Indices row = allocate_indices(size), column = allocate_indices(size);
    for (CeedSize i = 0; i < size; ++i) {
      row[i] = static_cast<CeedInt>(i / n / n * node_stride + i / n % n * shape.component_stride);
      column[i] = static_cast<CeedInt>(i / n / n * node_stride + i % n * shape.component_stride);
    }
    *count = size;
    *rows = row.release();
    *columns = column.release();
  });
}

int CeedOperatorLinearAssembleGetNumEntries(CeedOperator op, CeedSize* count) {
  return guard(op, [&] { put(count, count_entries(op)); });
}

int CeedOperatorLinearAssembleSymbolic(CeedOperator op, CeedSize* count, CeedInt** rows,
                                       CeedInt** columns) {
  return guard(op, [&] {
    const std::size_t size = count_entries(op);
    Indices row = allocate_indices(size), column = allocate_indices(size);
    std::size_t first = 0;
    for (CeedOperator term : op->terms()) {
      const kiln::Operator structure = term->structure();
      const std::size_t own = structure.coo_size();
      structure.coo_pattern({row.get() + first, own}, {column.get() + first, own});
      first += own;
    }
    put(count, size);
    *rows = row.release();
    *columns = column.release();
  });
}

int CeedOperatorLinearAssemble(CeedOperator op, CeedVector values) {
  return guard(op, [&] {
    const std::vector<CeedOperator> terms = op->terms();
    for (CeedOperator term : terms) term->prepare();
    const auto all = result_entries(op->ceed, values, count_entries(op), "the vector of values");
    std::size_t first = 0;
    for (CeedOperator term : terms) {
      const kiln::Operator made = term->structure();
      made.coo_values(all.slice(first, made.coo_size()));
      term->check_status();
      first += made.coo_size();
    }
  });
}

int CeedOperatorLinearAssembleQFunction(CeedOperator op, CeedVector* matrices,
                                        CeedElemRestriction* layout, CeedRequest* request) {
  return guard(op, [&] {
    put(request, nullptr);
    const RestrictionRef restriction = matrix_layout(op);
    const VectorRef vector = make_vector(op->ceed, restriction->size);
    assemble_points(op, restriction, vector);
    *matrices = vector.share();
    *layout = restriction.share();
  });
}

int CeedOperatorLinearAssembleQFunctionBuildOrUpdate(CeedOperator op, CeedVector* matrices,
                                                     CeedElemRestriction* layout,
                                                     CeedRequest* request) {
  const int code = guard(op, [&] {
    put(request, nullptr);
    if (!op->point_matrices) {
      op->point_matrix_layout = matrix_layout(op);
      op->point_matrices = make_vector(op->ceed, op->point_matrix_layout->size);
      op->are_point_matrices_stale = true;
    }
    if (op->are_point_matrices_stale || !op->reuses_point_matrices)
      assemble_points(op, op->point_matrix_layout, op->point_matrices);
    op->are_point_matrices_stale = false;
  });
  if (code != CEED_ERROR_SUCCESS) return code;
  CeedElemRestrictionReferenceCopy(op->point_matrix_layout, layout);
  return CeedVectorReferenceCopy(op->point_matrices, matrices);
}

int CeedOperatorSetQFunctionAssemblyReuse(CeedOperator op, bool reuses) {
  return guard(
      op, [&] { for_all(op, [&](CeedOperator part) { part->reuses_point_matrices = reuses; }); });
}

int CeedOperatorSetQFunctionAssemblyDataUpdateNeeded(CeedOperator op, bool is_stale) {
  return guard(op, [&] {
    for_all(op, [&](CeedOperator part) { part->are_point_matrices_stale = is_stale; });
  });
}

int CeedOperatorAssemblyDataStrip(CeedOperator op) {
  return guard(op, [&] { for_all(op, [](CeedOperator part) { part->point_matrices = nullptr; }); });
}

int CeedOperatorGetOperatorAssemblyData(CeedOperator op, CeedOperatorAssemblyData* data) {
  return guard(op, [&] {
    op->check_has_fields();
    op->freeze();
    if (op->active_bases.inputs.empty())
      op->active_bases = {distinct_bases(op->inputs), distinct_bases(op->outputs)};
    put(data, &op->active_bases);
  });
}

int CeedOperatorAssemblyDataGetBases(CeedOperatorAssemblyData data, CeedInt* input_count,
                                     CeedBasis** inputs, const CeedScalar*** input_matrices,
                                     CeedInt* output_count, CeedBasis** outputs,
                                     const CeedScalar*** output_matrices) {
  return guard([&] {
    check(data != nullptr, CEED_ERROR_MINOR, "the assembly data is null");
    check(
        input_matrices == nullptr && output_matrices == nullptr, CEED_ERROR_UNSUPPORTED,
        "Kiln keeps no joined basis matrices; ask each basis with CeedBasisGetInterp and its kin");
    put(input_count, data->inputs.size());
    put(inputs, data->inputs.data());
    put(output_count, data->outputs.size());
    put(outputs, data->outputs.data());
  });
}
