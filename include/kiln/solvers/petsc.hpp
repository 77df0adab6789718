#pragma once
// Kiln's operators and preconditioners as PETSc's. It is all in this header, so only a program that
// includes it links PETSc. Vectors hold the owned unknowns, and pass through the host. As in PETSc,
// each function returns an error code, and the caller destroys what it makes.
#include <petscksp.h>

#include <exception>
#include <vector>

#include "kiln/solvers/distributed.hpp"

namespace kiln::petsc {

static_assert(std::is_same_v<PetscScalar, double>, "Kiln needs a PETSc with real, double scalars");

namespace detail {

inline MPI_Comm comm_of(const Comm& comm) {
  return comm.size() == 1 ? PETSC_COMM_SELF : MPI_Comm_f2c(comm.fortran_handle());
}

/// No exception may pass through PETSc.
template <class Work>
PetscErrorCode guarded(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", error.what());
  }
  return {};
}

template <class Work>
PetscErrorCode reading(Vec vector, const Work& work) {
  PetscInt size = 0;
  const PetscScalar* array = nullptr;
  PetscCall(VecGetLocalSize(vector, &size));
  PetscCall(VecGetArrayRead(vector, &array));
  PetscCall(work(std::span(array, size)));
  return VecRestoreArrayRead(vector, &array);
}

template <class Work>
PetscErrorCode writing(Vec vector, const Work& work) {
  PetscInt size = 0;
  PetscScalar* array = nullptr;
  PetscCall(VecGetLocalSize(vector, &size));
  PetscCall(VecGetArrayWrite(vector, &array));
  PetscCall(guarded([&] { work(std::span(array, size)); }));
  return VecRestoreArrayWrite(vector, &array);
}

/// The context of a shell matrix, or of a shell preconditioner.
inline PetscErrorCode context(Mat shell, fe::OwnedOperator** a) {
  return MatShellGetContext(shell, a);
}
inline PetscErrorCode context(PC shell, fe::OwnedOperator** a) {
  return PCShellGetContext(shell, a);
}

template <class Shell>
PetscErrorCode apply(Shell shell, Vec x, Vec y) {
  fe::OwnedOperator* a = nullptr;
  PetscCall(context(shell, &a));
  return reading(x, [&](auto in) { return writing(y, [&](auto out) { a->apply(in, out); }); });
}

inline PetscErrorCode diagonal(Mat shell, Vec result) {
  fe::OwnedOperator* a = nullptr;
  PetscCall(context(shell, &a));
  return writing(result, [&](auto out) { a->diagonal(out); });
}

template <class Shell>
PetscErrorCode destroy(Shell shell) {
  fe::OwnedOperator* a = nullptr;
  PetscCall(context(shell, &a));
  delete a;
  return {};
}

}  // namespace detail

/// A matrix-free matrix with a diagonal.
inline PetscErrorCode create_shell(const fe::OwnedOperator& a, Mat* result) {
  const auto owned = static_cast<PetscInt>(a.layout().owned.size());
  PetscCall(MatCreateShell(detail::comm_of(a.whole().gather_scatter().comm()), owned, owned,
                           PETSC_DETERMINE, PETSC_DETERMINE, new fe::OwnedOperator(a), result));
  const auto set = [&](MatOperation operation, auto* function) {
    return MatShellSetOperation(*result, operation, reinterpret_cast<void (*)()>(function));
  };
  PetscCall(set(MATOP_MULT, detail::apply<Mat>));
  PetscCall(set(MATOP_GET_DIAGONAL, detail::diagonal));
  return set(MATOP_DESTROY, detail::destroy<Mat>);
}

/// The same matrix as the shell of `constraints.in_axes(a.engine())`, assembled.
inline PetscErrorCode create_assembled(const fe::Matrix& a, const fe::Constraints& constraints,
                                       Mat* result) {
  fe::OwnedRows rows;
  PetscCall(detail::guarded([&] { rows = owned_rows(a, constraints); }));
  const auto owned = static_cast<std::int64_t>(rows.starts.size() - 1);
  const Comm& comm = a.test_space().mesh().comm();
  PetscCheck(comm.max(static_cast<double>(std::max(rows.starts.back(), comm.total(owned)))) <=
                 PETSC_MAX_INT,
             PETSC_COMM_SELF, PETSC_ERR_SUP, "the matrix needs a PETSc with 64-bit indices");
  const std::vector<PetscInt> starts(rows.starts.begin(), rows.starts.end());
  const std::vector<PetscInt> columns(rows.columns.begin(), rows.columns.end());
  PetscCall(MatCreate(detail::comm_of(comm), result));
  PetscCall(MatSetSizes(*result, owned, owned, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*result, MATAIJ));
  PetscCall(
      MatSeqAIJSetPreallocationCSR(*result, starts.data(), columns.data(), rows.values.data()));
  return MatMPIAIJSetPreallocationCSR(*result, starts.data(), columns.data(), rows.values.data());
}

/// Makes `preconditioner` apply `inverse`, such as a multigrid cycle. That may vary a little from
/// call to call, so choose a flexible method: KSPFCG or KSPFGMRES.
inline PetscErrorCode set_shell(PC preconditioner, const fe::OwnedOperator& inverse) {
  PetscCall(PCSetType(preconditioner, PCSHELL));
  PetscCall(detail::destroy(preconditioner));
  PetscCall(PCShellSetContext(preconditioner, new fe::OwnedOperator(inverse)));
  PetscCall(PCShellSetApply(preconditioner, detail::apply<PC>));
  PetscCall(PCShellSetDestroy(preconditioner, detail::destroy<PC>));
  return PCShellSetName(preconditioner, "Kiln");
}

/// Between a vector of Kiln's on which `a` acts, and one of PETSc's.
inline PetscErrorCode copy(const fe::OwnedOperator& a, const Memory& from, Vec to) {
  return detail::writing(to, [&](auto owned) { a.take(from, owned); });
}
inline PetscErrorCode copy(const fe::OwnedOperator& a, Vec from, const Memory& to) {
  return detail::reading(from,
                         [&](auto owned) { return detail::guarded([&] { a.put(owned, to); }); });
}

}  // namespace kiln::petsc
