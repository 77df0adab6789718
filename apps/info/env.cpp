#include <fmt/core.h>

#include <cstdlib>

#include "cli/command.hpp"
#include "info/commands.hpp"

namespace kiln::info {
namespace {

struct Variable {
  const char* name;
  const char* meaning;
};

constexpr Variable variables[] = {
    {"KILN_DEVICE", "the default device"},
    {"KILN_CACHE_DIR", "the kernel cache"},
    {"KILN_FUSE", "always or never gives small CPU operators a kernel"},
    {"KILN_CXX", "the compiler of CPU kernels"},
    {"KILN_CXXFLAGS", "more flags for it"},
    {"KILN_CUDA_FLAGS", "more flags for CUDA kernels"},
    {"KILN_HIP_FLAGS", "more flags for HIP kernels"},
    {"KILN_OPENCL_FLAGS", "more flags for OpenCL kernels"},
    {"KILN_SYCL_CXX", "the compiler of SYCL kernels"},
    {"KILN_SYCL_FLAGS", "more flags for it"},
    {"KILN_SYCL_PLUGIN", "the path of the SYCL plug-in"},
    {"KILN_OMP_CXX", "the compiler of omp-target kernels"},
    {"KILN_OMP_FLAGS", "more flags for it"},
    {"KILN_CHECK_SHARED_BYTES", "the check device's @shared memory"},
    {"KILN_PROFILE", "reports where kernels spend time"},
    {"KILN_DUMP_DIR", "a folder that receives generated code"},
    {"KILN_PATTERN_SCHEDULE", "gpu gives any device a GPU's patterns"},
    {"KILN_MPI", "0 runs each launched process alone"},
    {"KILN_GPU_AWARE_MPI", "1 or 0: MPI takes device memory"},
    {"KILN_PARTITIONER", "metis or bisection"},
    {"KILN_MPI_PLUGIN", "the path of the MPI plug-in"},
    {"KILN_METIS_PLUGIN", "the path of the METIS plug-in"},
    {"KILN_HYPRE_PLUGIN", "the path of the hypre plug-in"},
    {"OMP_NUM_THREADS", "the threads of the cpu device"},
    {"OCCA_DIR", "the prefix that clients' makefiles use"},
    {"OCCA_CACHE_DIR", "the kernel cache of OCCA programs"},
    {"OCCA_CONFIG", "a JSON file of default settings"},
    {"OCCA_KERNEL_PATH", "folders searched for kernel files"},
    {"OCCA_INCLUDE_PATH", "folders searched for headers"},
    {"OCCA_CXX", "the compiler of CPU kernels"},
    {"OCCA_CXXFLAGS", "more flags for it"},
    {"OCCA_CC", "the compiler of native C kernels"},
    {"OCCA_CFLAGS", "more flags for it"},
    {"OCCA_LDFLAGS", "linker flags for CPU kernels"},
    {"OCCA_COMPILER_LANGUAGE", "C, if native CPU kernels are C"},
    {"OCCA_CUDA_COMPILER_FLAGS", "more flags for CUDA kernels"},
    {"OCCA_HIP_COMPILER_FLAGS", "more flags for HIP kernels"},
    {"OCCA_OPENCL_COMPILER_FLAGS", "more flags for OpenCL kernels"},
    {"OCCA_DPCPP_COMPILER_FLAGS", "more flags for SYCL kernels"},
    {"OCCA_VERBOSE", "1 prints a line for each build"},
};

void print_variables(bool as_json) {
  JsonObject values;
  for (const auto& [name, meaning] : variables) {
    const char* value = std::getenv(name);
    const bool is_set = value != nullptr && *value != '\0';
    values.add(name, is_set ? JsonItem(value) : JsonItem(nullptr));
    if (!as_json) fmt::print("{:<28}{:<40}{}\n", name, meaning, is_set ? value : "(not set)");
  }
  if (as_json) cli::print_json({{"variables", values}});
}

}  // namespace

void add_env(cli::Command& kiln) {
  kiln.subcommand("env", "Show the environment variables that Kiln reads")
      .on_report(print_variables);
}

}  // namespace kiln::info
