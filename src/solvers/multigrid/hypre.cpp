#include <algorithm>

#include "comm/boomer_amg.hpp"
#include "comm/plugin.hpp"
#include "comm/world.hpp"
#include "kiln/interop.hpp"
#include "solvers/multigrid/coarse.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {

CoarseSolve hypre_coarse_solve(const Assembled& a, int dimension) {
  const auto& hypre = comm::plugin<comm::HyprePlugin>("hypre");
  comm::start_mpi();
  const Comm& comm = a.joined.comm();
  const std::int64_t total = a.joined.count_unknowns(a.size());
  require(total <= hypre.most_unknowns, "this build of hypre takes {} unknowns, but order 1 has {}",
          hypre.most_unknowns, total);

  // An entry that is fixed gets a row of the identity, and a right-hand side of zero.
  const std::vector<double> diagonal = a.combined(diagonal_of(a.part));
  std::vector<std::int32_t> owned, components;
  for (std::int32_t entry = 0; entry < a.size(); ++entry) {
    if (std::ranges::binary_search(a.joined.copies(), entry)) continue;
    owned.push_back(entry);
    components.push_back(entry % a.part.height);
  }
  const Sparse part = unblocked(a.part);
  const Sparse rows = by_rows(a.size(), a.size(), [&](std::int32_t row, RowWriter& writer) {
    if (diagonal[row] == 0 && std::ranges::binary_search(owned, row)) writer.add(row, 1);
    part.for_row(row, [&](std::int32_t column, double value) { writer.add(column, value); });
  });
  // Built for a GPU, hypre makes a context on the current one as it starts.
  const auto current = make_current(a.device);
  const comm::HyprePlugin::Cycle cycle =
      hypre.set_up({comm.size() > 1 ? std::optional(comm.fortran_handle()) : std::nullopt,
                    comm.total_before(std::ssize(owned)), components, a.part.height, dimension,
                    a.joined.number_unknowns(a.size()), rows.starts, rows.columns, rows.values});
  if (!cycle) fail(ErrorKind::device, "hypre could not set BoomerAMG up on {} unknowns", total);

  const auto apply = [cycle, owned, diagonal, joined = a.joined](const Memory& b, const Memory& x) {
    std::vector<double> all = Buffer<double>(b).download();
    std::vector<double> owned_b(owned.size()), owned_x(owned.size());
    std::ranges::transform(owned, owned_b.begin(), [&](std::int32_t entry) {
      return diagonal[entry] == 0 ? 0 : all[entry];
    });
    if (!cycle(owned_b, owned_x)) fail(ErrorKind::device, "a cycle of hypre's BoomerAMG failed");
    for (std::size_t i = 0; i < owned.size(); ++i) all[owned[i]] = owned_x[i];
    Buffer<double>(x).write(all);
    joined.copy_from_owners(x);
  };
  return {.map = LinearOperator(a.device, a.size(), apply).with_gather_scatter(a.joined),
          .levels = {{1, total}},
          .waits = true};
}

}  // namespace kiln::solvers
