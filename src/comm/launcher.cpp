#include "comm/launcher.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln::comm {
namespace {

using Count = std::optional<std::uint64_t>;

/// The number in the first of these variables that has one.
Count first_count(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const Count count = parse_count(environment_variable(name))) return count;
  }
  return std::nullopt;
}

bool has_terminal() {
  const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (terminal >= 0) close(terminal);
  return terminal >= 0;
}

/// Whether a step's variables have reached a process that `srun` did not start, by itself or
/// through a script. They reach commands typed into `srun --pty bash`, whose first task alone has
/// a terminal, and batch jobs submitted from there.
bool has_inherited_slurm_step() {
  if (!first_count({"SLURM_STEP_NUM_TASKS"}) || first_count({"SLURM_PROCID"}) > 0U) return false;
  const Count task = first_count({"SLURM_TASK_PID"});
  if (task == static_cast<std::uint64_t>(getpid())) return false;
  return !task || has_terminal() ||
         try_read_file("/proc/self/cgroup").value_or("").find("/step_batch") != std::string::npos;
}

/// Whether PMI's variables are the step's too, and not those of a launcher run inside it.
bool is_pmi_of_slurm() {
  if (first_count({"MPI_LOCALNRANKS", "PALS_RANKID"})) return false;
  const std::string job = environment_variable("SLURM_JOB_ID");
  return environment_variable("PMIX_NAMESPACE").starts_with("slurm.pmix.") ||
         (!job.empty() && environment_variable("PMI_JOBID").starts_with(job + "."));
}

}  // namespace

Count launched_processes() {
  if (environment_variable("KILN_MPI") == "0") return std::nullopt;
  const bool is_inherited = has_inherited_slurm_step();
  Count size = first_count({"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"});
  if (!size && is_inherited && is_pmi_of_slurm()) return std::nullopt;
  if (!size) size = first_count({"PMI_SIZE"});
  if (!size && !is_inherited) size = first_count({"SLURM_STEP_NUM_TASKS"});
  if (size) return size > 1U ? size : std::nullopt;

  const Count rank = first_count({"PMIX_RANK", "PALS_RANKID", "PMI_RANK", "PMI_ID", "ALPS_APP_PE"});
  if (!rank) return std::nullopt;
  return std::max(*rank + 1, first_count({"PALS_LOCAL_SIZE", "MPI_LOCALNRANKS"}).value_or(1));
}

}  // namespace kiln::comm
