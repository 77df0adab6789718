#pragma once
// Passes that only some dialects need. Their `Dialect::finish` runs them on the functions to be
// printed, which come callees first.
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Turns references into pointers.
///
///   void f(double& a) { a = 1; }  f(x);   =>   void f(double* a) { *a = 1; }  f(&x);
void remove_references(Program& program, const std::vector<Function*>& functions);

/// Gives every pointer the address space that it reaches, and copies a helper for each combination
/// of spaces that it is called with. Expects no references. Reports a pointer that needs two
/// spaces, and a variable at file scope that is not `const`.
void assign_address_spaces(Program& program, std::vector<Function*>& functions);

/// Rewrites what a language's own vectors lack: lists that leave lanes out, and addresses of lanes.
void fit_to_native_vectors(Program& program, const std::vector<Function*>& functions);

/// Passes a kernel's pointers to vectors as `void*`. Drivers take a typed one to be aligned to the
/// vector's whole size, which is more than OKL asks.
void hide_vector_pointers(Program& program, const std::vector<Function*>& functions);

/// Rewrites the kernel parameters that OpenCL C forbids: those that are or hold a `bool`, or that
/// hold or point to pointers.
void fit_to_opencl(Program& program, const std::vector<Function*>& functions);

/// Reports `double` data, which Metal lacks, and passes a kernel's values by `constant` pointers.
void fit_to_metal(Program& program, const std::vector<Function*>& functions);

/// Turns the loop over groups in each device function of a CPU program into an OpenMP target
/// region, collapsed with the parallel loops that nest perfectly in it.
void map_to_target_regions(Program& program, std::vector<Function*>& functions);

}  // namespace kiln::okl
