#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include "comm/boomer_amg.hpp"

namespace {

using kiln::comm::HypreMatrix;
using kiln::comm::HyprePlugin;

#if defined(HYPRE_USING_GPU) || HYPRE_RELEASE_NUMBER >= 22600
/// Built for a GPU, hypre takes every array to be on it. This is a setting of the process, which
/// the program may rely on for its own use of hypre.
class OnHost {
 public:
  OnHost() {
    HYPRE_GetMemoryLocation(&location_);
    HYPRE_GetExecutionPolicy(&policy_);
    HYPRE_SetMemoryLocation(HYPRE_MEMORY_HOST);
    HYPRE_SetExecutionPolicy(HYPRE_EXEC_HOST);
  }
  OnHost(const OnHost&) = delete;
  OnHost& operator=(const OnHost&) = delete;
  ~OnHost() {
    HYPRE_SetMemoryLocation(location_);
    HYPRE_SetExecutionPolicy(policy_);
  }

 private:
  HYPRE_MemoryLocation location_ = HYPRE_MEMORY_HOST;
  HYPRE_ExecutionPolicy policy_ = HYPRE_EXEC_HOST;
};
#else
struct [[maybe_unused]] OnHost {};
#endif

class BoomerAmg {
 public:
  explicit BoomerAmg(const HypreMatrix& terms) : owned_(terms.owned_components.size()) {
    MPI_Comm ranks = terms.ranks ? MPI_Comm_f2c(*terms.ranks) : MPI_COMM_SELF;
    const auto first = static_cast<HYPRE_BigInt>(terms.first_owned);
    const auto last = static_cast<HYPRE_BigInt>(first + std::ssize(owned_) - 1);
    std::iota(owned_.begin(), owned_.end(), first);
    HYPRE_IJMatrixCreate(ranks, first, last, first, last, &matrix_);
    fill_matrix(terms);
    for (Vector* vector : {&b_, &x_}) {
      HYPRE_IJVectorCreate(ranks, first, last, &vector->entries);
      HYPRE_IJVectorSetObjectType(vector->entries, HYPRE_PARCSR);
      HYPRE_IJVectorInitialize(vector->entries);
      HYPRE_IJVectorAssemble(vector->entries);
      HYPRE_IJVectorGetObject(vector->entries, reinterpret_cast<void**>(&vector->object));
    }
    HYPRE_BoomerAMGCreate(&solver_);
    configure(terms);
    HYPRE_BoomerAMGSetup(solver_, rows_, b_.object, x_.object);
  }
  BoomerAmg(const BoomerAmg&) = delete;
  BoomerAmg& operator=(const BoomerAmg&) = delete;

  ~BoomerAmg() {
    int is_too_late = 0;
    MPI_Finalized(&is_too_late);
    if (is_too_late) return;
    const OnHost on_host;
    HYPRE_BoomerAMGDestroy(solver_);
    HYPRE_IJVectorDestroy(x_.entries);
    HYPRE_IJVectorDestroy(b_.entries);
    HYPRE_IJMatrixDestroy(matrix_);
  }

  bool cycle(std::span<const double> b, std::span<double> x) {
    const OnHost on_host;
    const auto count = static_cast<HYPRE_Int>(owned_.size());
    HYPRE_ClearAllErrors();
    HYPRE_IJVectorSetValues(b_.entries, count, owned_.data(), b.data());
    HYPRE_ParVectorSetConstantValues(x_.object, 0);
    HYPRE_BoomerAMGSolve(solver_, rows_, b_.object, x_.object);
    HYPRE_IJVectorGetValues(x_.entries, count, owned_.data(), x.data());
    return HYPRE_GetError() == 0;
  }

 private:
  struct Vector {
    HYPRE_IJVector entries = nullptr;
    HYPRE_ParVector object = nullptr;
  };

  void fill_matrix(const HypreMatrix& terms) {
    HYPRE_IJMatrixSetObjectType(matrix_, HYPRE_PARCSR);
    HYPRE_IJMatrixInitialize(matrix_);
    std::vector<HYPRE_BigInt> columns;
    for (std::size_t local = 0; local < terms.unknowns.size(); ++local) {
      const std::int64_t start = terms.starts[local];
      auto count = static_cast<HYPRE_Int>(terms.starts[local + 1] - start);
      if (count == 0) continue;
      columns.clear();
      for (const std::int32_t column : terms.columns.subspan(start, count)) {
        columns.push_back(static_cast<HYPRE_BigInt>(terms.unknowns[column]));
      }
      const auto row = static_cast<HYPRE_BigInt>(terms.unknowns[local]);
      HYPRE_IJMatrixAddToValues(matrix_, 1, &count, &row, columns.data(), &terms.values[start]);
    }
    HYPRE_IJMatrixAssemble(matrix_);
    HYPRE_IJMatrixGetObject(matrix_, reinterpret_cast<void**>(&rows_));
  }

  void configure(const HypreMatrix& terms) {
    HYPRE_BoomerAMGSetMaxIter(solver_, 1);
    HYPRE_BoomerAMGSetTol(solver_, 0);
    HYPRE_BoomerAMGSetStrongThreshold(solver_, terms.dimension == 3 ? 0.5 : 0.3);
    // Symmetric Gauss-Seidel on the last level too, where elimination would fail if it is singular.
    constexpr HYPRE_Int symmetric_gauss_seidel = 8, last_level = 3;
    HYPRE_BoomerAMGSetCycleRelaxType(solver_, symmetric_gauss_seidel, last_level);
    HYPRE_BoomerAMGSetCycleNumSweeps(solver_, 4, last_level);
    if (terms.component_count == 1) return;
    HYPRE_BoomerAMGSetNumFunctions(solver_, terms.component_count);
    // hypre frees this array.
    auto* components = static_cast<HYPRE_Int*>(std::calloc(owned_.size() + 1, sizeof(HYPRE_Int)));
    if (components == nullptr) throw std::bad_alloc();
    std::ranges::copy(terms.owned_components, components);
    HYPRE_BoomerAMGSetDofFunc(solver_, components);
  }

  std::vector<HYPRE_BigInt> owned_;
  HYPRE_IJMatrix matrix_ = nullptr;
  HYPRE_ParCSRMatrix rows_ = nullptr;
  Vector b_, x_;
  HYPRE_Solver solver_ = nullptr;
};

HyprePlugin::Cycle set_up(const HypreMatrix& matrix) {
  [[maybe_unused]] static const HYPRE_Int started = HYPRE_Init();
  const OnHost on_host;
  HYPRE_ClearAllErrors();
  const auto solver = std::make_shared<BoomerAmg>(matrix);
  if (HYPRE_GetError() != 0) return {};
  return [solver](std::span<const double> b, std::span<double> x) { return solver->cycle(b, x); };
}

}  // namespace

extern "C" const HyprePlugin* kiln_hypre_plugin() {
  static const HyprePlugin plugin{.most_unknowns = std::numeric_limits<HYPRE_BigInt>::max(),
                                  .set_up = set_up};
  return &plugin;
}
