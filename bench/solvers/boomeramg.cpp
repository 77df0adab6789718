// What multigrid over the order is measured against: the matrix of
//   kiln solve MESH --order ORDER --refine REFINE --source 1 --rtol 1e-8
// assembled, and solved by hypre's conjugate gradients with BoomerAMG. Run it under mpirun.
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <mpi.h>

#include <Eigen/SparseCore>
#include <cstdio>
#include <exception>
#include <string>

#include "kiln/forms.hpp"
#include "kiln/multigrid.hpp"

namespace {

using Rows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

double now() {
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

/// This rank's terms, without the rows and columns of the boundary.
Rows assemble(const kiln::Operator& a, const std::vector<bool>& is_fixed) {
  const auto on_device = a.device().allocate<double>(a.coo_size());
  a.coo_values(on_device);
  std::vector<std::int32_t> rows(a.coo_size()), columns(a.coo_size());
  a.coo_pattern(rows, columns);
  const std::span<const double> values(on_device.data(), on_device.size());
  std::vector<Eigen::Triplet<double>> terms;
  terms.reserve(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (is_fixed[rows[k]] || is_fixed[columns[k]]) continue;
    terms.emplace_back(rows[k], columns[k], values[k]);
  }
  Rows matrix(std::ssize(is_fixed), std::ssize(is_fixed));
  matrix.setFromTriplets(terms.begin(), terms.end());
  return matrix;
}

struct System {
  HYPRE_ParCSRMatrix a = nullptr;
  HYPRE_ParVector b = nullptr, x = nullptr;
};

System make_system(const kiln::Mesh& mesh, int order) {
  const kiln::Device device = mesh.comm().device("cpu");
  const kiln::Space space(device, mesh, order);
  const kiln::Function geometry = kiln::coordinates(device, mesh, space.basis().rule());
  const kiln::GatherScatter& joined = space.gather_scatter();
  std::vector<bool> is_fixed(space.size()), is_copy(space.size());
  for (const std::int32_t entry :
       joined.with_copies(kiln::entries_on_faces(space, mesh.boundary_faces()))) {
    is_fixed[entry] = true;
  }
  for (const std::int32_t entry : joined.copies()) is_copy[entry] = true;
  const Rows rows = assemble(kiln::helmholtz(space, geometry, {}), is_fixed);
  const auto load = device.allocate<double>(space.size());
  load.zero();
  kiln::add_load(space, geometry, 1.0, load);

  const std::vector<std::int64_t> numbers = joined.number_unknowns(space.size());
  const std::vector<HYPRE_BigInt> unknowns(numbers.begin(), numbers.end());
  const std::int64_t owned = rows.rows() - std::ssize(joined.copies());
  const auto first = static_cast<HYPRE_BigInt>(mesh.comm().total_before(owned));
  const auto last = static_cast<HYPRE_BigInt>(first + owned - 1);
  HYPRE_IJMatrix a = nullptr;
  HYPRE_IJMatrixCreate(MPI_COMM_WORLD, first, last, first, last, &a);
  HYPRE_IJMatrixSetObjectType(a, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(a);
  HYPRE_IJVector b = nullptr, x = nullptr;
  for (HYPRE_IJVector* vector : {&b, &x}) {
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, first, last, vector);
    HYPRE_IJVectorSetObjectType(*vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(*vector);
  }
  std::vector<HYPRE_BigInt> columns;
  for (Eigen::Index row = 0; row < rows.rows(); ++row) {
    columns.clear();
    for (Rows::InnerIterator term(rows, row); term; ++term) columns.push_back(unknowns[term.col()]);
    const double one = 1;
    const bool is_identity = is_fixed[row] && !is_copy[row];
    if (is_identity) columns.push_back(unknowns[row]);
    auto count = static_cast<HYPRE_Int>(columns.size());
    HYPRE_IJMatrixAddToValues(a, 1, &count, &unknowns[row], columns.data(),
                              is_identity ? &one : rows.valuePtr() + rows.outerIndexPtr()[row]);
    if (!is_fixed[row] && !is_copy[row]) {
      HYPRE_IJVectorSetValues(b, 1, &unknowns[row], load.data() + row);
    }
  }
  System system;
  HYPRE_IJMatrixAssemble(a);
  HYPRE_IJVectorAssemble(b);
  HYPRE_IJVectorAssemble(x);
  HYPRE_IJMatrixGetObject(a, reinterpret_cast<void**>(&system.a));
  HYPRE_IJVectorGetObject(b, reinterpret_cast<void**>(&system.b));
  HYPRE_IJVectorGetObject(x, reinterpret_cast<void**>(&system.x));
  return system;
}

/// `setting` is "THRESHOLD,AGGRESSIVE_LEVELS". The rest are hypre's defaults.
void solve(const System& system, const std::string& setting, bool prints) {
  HYPRE_Solver amg = nullptr, cg = nullptr;
  HYPRE_BoomerAMGCreate(&amg);
  HYPRE_BoomerAMGSetMaxIter(amg, 1);
  HYPRE_BoomerAMGSetTol(amg, 0);
  HYPRE_BoomerAMGSetStrongThreshold(amg, std::stod(setting));
  HYPRE_BoomerAMGSetAggNumLevels(amg, std::stoi(setting.substr(setting.find(',') + 1)));
  HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &cg);
  HYPRE_ParCSRPCGSetTol(cg, 1e-8);
  HYPRE_ParCSRPCGSetTwoNorm(cg, 1);
  HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, amg);
  HYPRE_ParVectorSetConstantValues(system.x, 0);
  const double start = now();
  HYPRE_ParCSRPCGSetup(cg, system.a, system.b, system.x);
  const double ready = now();
  HYPRE_ParCSRPCGSolve(cg, system.a, system.b, system.x);
  const double end = now();
  HYPRE_Int iterations = 0;
  double residual = 0;
  HYPRE_ParCSRPCGGetNumIterations(cg, &iterations);
  HYPRE_ParCSRPCGGetFinalRelativeResidualNorm(cg, &residual);
  if (prints) {
    std::printf("%s: set-up %.2f s, solve %.2f s, %d iterations, residual %.1e\n", setting.c_str(),
                ready - start, end - ready, static_cast<int>(iterations), residual);
    std::fflush(stdout);
  }
  HYPRE_ParCSRPCGDestroy(cg);
  HYPRE_BoomerAMGDestroy(amg);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::fputs("usage: bench_boomeramg MESH ORDER REFINE THRESHOLD,AGGRESSIVE_LEVELS...\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  HYPRE_Init();
  try {
    const kiln::Comm world = kiln::Comm::world();
    const double start = now();
    const kiln::Mesh mesh = kiln::Mesh::open(argv[1]).partitioned(world, std::stoi(argv[3]));
    const System system = make_system(mesh, std::stoi(argv[2]));
    const double seconds = now() - start;
    if (world.rank() == 0) std::printf("mesh and assembly %.2f s\n", seconds);
    for (int i = 4; i < argc; ++i) solve(system, argv[i], world.rank() == 0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_boomeramg: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  HYPRE_Finalize();
  MPI_Finalize();
}
