// Restrictions applied by themselves.
#include <algorithm>

#include "restriction.hpp"
#include "sums.hpp"

using namespace kiln::ceed;

namespace {

/// Moves some elements' values between a vector and an array of blocks, each
/// [component][node][lane]. Blocks exist for the sake of CPU back ends written in C, so this runs
/// on the host.
void apply_blocks(CeedElemRestriction restriction, CeedInt first, CeedInt count,
                  CeedTransposeMode direction, CeedVector from, CeedVector to) {
  check_real(from, "the input");
  check_real(to, "the output");
  check(first >= 0 && first + count <= restriction->blocks(), CEED_ERROR_DIMENSION,
        "there is no block or element {} among {}", first, restriction->blocks());
  if (count == 0) return;
  const bool scatters = direction == CEED_TRANSPOSE;
  const kiln::Restriction& map = restriction->get();
  const CeedInt lanes = restriction->block;
  const CeedInt nodes = restriction->nodes_in(first * lanes);
  const CeedSize values = CeedSize{count} * restriction->components * nodes * lanes;
  check((scatters ? from : to)->length() >= values &&
            (scatters ? to : from)->length() >= restriction->size,
        CEED_ERROR_DIMENSION,
        "the vectors have {} and {} entries, but need {} by element and {} in all", from->length(),
        to->length(), values, restriction->size);
  const double* input = from->on_host(Access::read);
  double* output = to->on_host(scatters || to->array.is_set() ? Access::modify : Access::overwrite);
  Sums sums(to->ceed);
  if (scatters && to->ceed->is_host()) sums.wait_for(to->ceed->device.wrap(output, to->length()));

  for (CeedSize i = 0; i < values; ++i) {
    const CeedSize line = i / lanes / nodes;
    const auto node = static_cast<CeedInt>(i / lanes % nodes);
    const auto component = static_cast<CeedInt>(line % restriction->components);
    const CeedSize padded = (first + line / restriction->components) * lanes + i % lanes;
    const auto element =
        static_cast<CeedInt>(std::min<CeedSize>(padded, restriction->elements - 1));
    if (scatters && padded != element) continue;
    if (!scatters) output[i] = 0;
    const std::size_t row = std::size_t{1} * element * nodes + node;
    for (CeedInt other = std::max(node - 1, 0); other <= std::min(node + 1, nodes - 1); ++other) {
      double factor = other == node ? 1 : 0;
      if (!restriction->factors.empty()) factor = restriction->factors[3 * row + 1 + other - node];
      if (!restriction->flips.empty() && restriction->flips[row] != 0) factor = -factor;
      if (factor == 0) continue;
      const std::size_t position = map.position(element, other, component);
      output[scatters ? position : i] += factor * input[scatters ? i : position];
    }
  }
}

/// Copies between Kiln's [component][element][node] and a CPU's E-vector, which is
/// [element][component][node].
void regroup(const kiln::Restriction& map, bool is_to_caller, const double* from, double* to) {
  const std::size_t all = map.nodes_before(map.element_count());
  for (CeedInt e = 0; e < map.element_count(); ++e) {
    const std::size_t first = map.nodes_before(e), nodes = map.nodes_before(e + 1) - first;
    for (int c = 0; c < map.components(); ++c) {
      const std::size_t own = c * all + first, callers = first * map.components() + c * nodes;
      std::copy_n(from + (is_to_caller ? own : callers), nodes,
                  to + (is_to_caller ? callers : own));
    }
  }
}

void apply_whole(CeedElemRestriction restriction, bool scatters, CeedVector from, CeedVector to) {
  Ceed ceed = restriction->ceed;
  const kiln::Restriction& map = restriction->get();
  const auto size = static_cast<CeedSize>(map.size());
  const CeedSize values = restriction->size_by_element();
  const bool regroups = ceed->is_host() && restriction->components > 1;
  const auto own = regroups ? ceed->device.allocate<double>(values) : kiln::Buffer<double>();
  if (scatters) {
    const auto input = entries(ceed, from, values, Access::read, "the E-vector");
    if (regroups) regroup(map, false, input.data(), own.data());
    Sums sums(ceed);
    map.scatter_add(regroups ? own : input,
                    sums.place_for(entries(ceed, to, size, Access::modify, "the L-vector")));
    sums.finish();
  } else {
    const auto input = entries(ceed, from, size, Access::read, "the L-vector");
    const auto output = entries(ceed, to, values, Access::overwrite, "the E-vector");
    map.gather(input, regroups ? own : output);
    if (regroups) regroup(map, true, own.data(), output.data());
  }
}

}  // namespace

int CeedElemRestrictionApply(CeedElemRestriction restriction, CeedTransposeMode direction,
                             CeedVector from, CeedVector to, CeedRequest* request) {
  return guard(restriction, [&] {
    put(request, nullptr);
    if (restriction->block > 1)
      return apply_blocks(restriction, 0, restriction->blocks(), direction, from, to);
    apply_whole(restriction, direction == CEED_TRANSPOSE, from, to);
  });
}

int CeedElemRestrictionApplyBlock(CeedElemRestriction restriction, CeedInt block,
                                  CeedTransposeMode direction, CeedVector from, CeedVector to,
                                  CeedRequest* request) {
  return guard(restriction, [&] {
    put(request, nullptr);
    apply_blocks(restriction, block, 1, direction, from, to);
  });
}

int CeedElemRestrictionApplyAtPointsInElement(CeedElemRestriction restriction, CeedInt element,
                                              CeedTransposeMode direction, CeedVector from,
                                              CeedVector to, CeedRequest* request) {
  return CeedElemRestrictionApplyBlock(restriction, element, direction, from, to, request);
}

int CeedElemRestrictionGetMultiplicity(CeedElemRestriction restriction, CeedVector counts) {
  return guard(restriction, [&] {
    const kiln::Restriction& map = restriction->get();
    map.multiplicity(result_entries(restriction->ceed, counts, map.size(), "the multiplicity"));
  });
}
