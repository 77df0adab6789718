// Bases applied by themselves, at their own points or at any.
#include <numeric>

#include "basis.hpp"

using namespace kiln::ceed;

namespace {

struct Application {
  CeedInt elements;
  CeedTransposeMode direction;
  CeedEvalMode mode;
  CeedVector from, to;
  bool adds;
};

/// Transposes each `rows` by `columns` block of `from` into `to`.
void transpose_blocks(const kiln::Buffer<double>& from, std::size_t rows, std::size_t columns,
                      bool adds, const kiln::Buffer<double>& to) {
  const double* value = from.data();
  for (std::size_t first = 0; first < from.size(); first += rows * columns) {
    double* block = to.data() + first;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t at = row; at < rows * columns; at += rows)
        block[at] = adds ? block[at] + *value++ : *value++;
    }
  }
}

void run(CeedBasis basis, const kiln::Evaluator& evaluator, CeedSize points,
         const Application& call, bool is_interleaved) {
  const bool integrates = call.direction == CEED_TRANSPOSE;
  const bool is_weight = call.mode == CEED_EVAL_WEIGHT;
  check(call.elements >= 0, CEED_ERROR_DIMENSION, "there cannot be {} elements", call.elements);
  check(!is_weight || !integrates, CEED_ERROR_INCOMPATIBLE, "weights have no transpose");
  check_real(call.to, "the output");
  if (!is_weight) check_real(call.from, "the input");
  const CeedSize at_points = points * basis->size_of(call.mode);
  const CeedSize at_nodes =
      is_weight ? 0
                : CeedSize{call.elements} * basis->components * basis->get().nodes_per_element();
  const CeedSize inputs = integrates ? at_points : at_nodes;
  const CeedSize outputs = integrates ? at_nodes : at_points;
  const CeedSize given = is_weight ? 0 : call.from->length();
  check(
      given >= inputs && call.to->length() >= outputs, CEED_ERROR_DIMENSION,
      "Input/output vectors too short for basis and evaluation mode: they have {} and {} entries, "
      "but need {} and {}",
      given, call.to->length(), inputs, outputs);

  const auto input =
      entries(basis->ceed, is_weight ? nullptr : call.from, inputs, Access::read, "the input");
  const auto output = entries(basis->ceed, call.to, outputs,
                              call.adds ? Access::modify : Access::overwrite, "the output");
  const auto evaluate = [&](const kiln::Memory& from, const kiln::Memory& to, bool adds) {
    integrates ? evaluator.integrate(evaluation_of(call.mode), from, to, adds)
               : evaluator.evaluate(evaluation_of(call.mode), from, to, adds);
  };
  if (!is_interleaved) return evaluate(input, output, call.adds);
  const std::size_t nodes = basis->get().nodes_per_element(), each = points / call.elements;
  const auto from = basis->ceed->device.allocate<double>(inputs);
  const auto to = basis->ceed->device.allocate<double>(outputs);
  transpose_blocks(input, integrates ? each : nodes, call.elements, false, from);
  evaluate(from, to, false);
  transpose_blocks(to, call.elements, integrates ? nodes : each, call.adds, output);
}

void apply_own(CeedBasis basis, const Application& call) {
  if (!basis->evaluator) basis->evaluator.emplace(basis->ceed->device, basis->get());
  // On a CPU, libCEED has the elements fastest, as in a block of a restriction.
  run(basis, *basis->evaluator, CeedSize{call.elements} * basis->get().points_per_element(), call,
      basis->ceed->is_host() && call.elements > 1);
}

void apply_at(CeedBasis basis, const CeedInt* counts, CeedVector places, const Application& call) {
  const kiln::Device& device = basis->ceed->device;
  const int dimension = basis->get().dimension();
  std::vector<CeedInt> starts{0};
  for (CeedInt e = 0; e < call.elements; ++e) {
    check(counts[e] >= 0 && counts[e] <= INT32_MAX - starts.back(), CEED_ERROR_DIMENSION,
          "element {} cannot have {} points", e, counts[e]);
    starts.push_back(starts.back() + counts[e]);
  }
  const CeedSize size = CeedSize{starts.back()} * dimension;
  const auto by_axis =
      call.mode == CEED_EVAL_WEIGHT
          ? kiln::Buffer<double>()
          : entries(basis->ceed, places, size, Access::read, "the points' coordinates");
  if (!basis->at_points || basis->at_points->starts != starts) {
    std::vector<CeedInt> numbering(starts.back());
    std::iota(numbering.begin(), numbering.end(), 0);
    const kiln::ElementPoints points{
        kiln::Restriction::point_lists(device, starts, numbering, dimension, size),
        device.allocate<double>(size)};
    basis->at_points = {starts, points, kiln::Evaluator(basis->get(), points)};
  }
  // The caller's coordinates are by axis, and Kiln's by point.
  const kiln::ElementPoints& points = basis->at_points->points;
  points.coordinates.zero();
  if (!by_axis.empty()) points.lists.scatter_add(by_axis, points.coordinates);
  run(basis, basis->at_points->evaluator, starts.back(), call, false);
}

}  // namespace

int CeedBasisApply(CeedBasis basis, CeedInt elements, CeedTransposeMode direction,
                   CeedEvalMode mode, CeedVector from, CeedVector to) {
  return guard(basis, [&] { apply_own(basis, {elements, direction, mode, from, to, false}); });
}

int CeedBasisApplyAdd(CeedBasis basis, CeedInt elements, CeedTransposeMode direction,
                      CeedEvalMode mode, CeedVector from, CeedVector to) {
  return guard(basis, [&] { apply_own(basis, {elements, direction, mode, from, to, true}); });
}

int CeedBasisApplyAtPoints(CeedBasis basis, CeedInt elements, const CeedInt* counts,
                           CeedTransposeMode direction, CeedEvalMode mode, CeedVector places,
                           CeedVector from, CeedVector to) {
  return guard(basis, [&] {
    apply_at(basis, counts, places, {elements, direction, mode, from, to, false});
  });
}

int CeedBasisApplyAddAtPoints(CeedBasis basis, CeedInt elements, const CeedInt* counts,
                              CeedTransposeMode direction, CeedEvalMode mode, CeedVector places,
                              CeedVector from, CeedVector to) {
  return guard(basis, [&] {
    apply_at(basis, counts, places, {elements, direction, mode, from, to, true});
  });
}
