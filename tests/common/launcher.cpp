#include "common/launcher.hpp"

#include <filesystem>

namespace kiln::test {
namespace {

std::filesystem::path beside_test(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace

bool can_launch() {
  static const bool is_present = std::filesystem::exists(beside_test("../lib/libkiln_mpi.so")) &&
                                 run_program("/usr/bin/env", {"mpirun", "--version"}).status == 0;
  return is_present;
}

Outcome run_on_ranks(int ranks, const std::string& name, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& variables) {
  // Open MPI's settings for more ranks than cores, in a container; other libraries ignore them.
  std::vector<std::string> line{
      "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
      "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
      "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
      "OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_oob_tcp_if_include=lo",
      "OMPI_MCA_odls_base_sigkill_timeout=0", "OMPI_MCA_mpi_yield_when_idle=1",
      // Open MPI does not free all that it allocates.
      "LSAN_OPTIONS=detect_leaks=0"};
  line.insert(line.end(), variables.begin(), variables.end());
  line.insert(line.end(),
              {"timeout", "600", "mpirun", "-np", std::to_string(ranks), beside_test(name)});
  line.insert(line.end(), arguments.begin(), arguments.end());
  return run_program("/usr/bin/env", line);
}

}  // namespace kiln::test
