#include "flow/keeper.hpp"

#include "cli/command.hpp"
#include "cli/output_path.hpp"
#include "cli/values.hpp"

namespace kiln::flow {
namespace {

constexpr double long_run_seconds = 60;

}  // namespace

Keeper::Keeper(Comm comm, const Plate& plate, const Marching& settings)
    : comm_(std::move(comm)),
      restart_(settings.restart),
      is_named_(!settings.checkpoint.empty() || !restart_.empty()),
      interval_(settings.checkpoint_seconds > 0 || is_named_ ? settings.checkpoint_seconds
                                                             : long_run_seconds),
      flags_(fmt::format("--mach {} --reynolds {} --mesh {} --order {} --scheme {}", plate.mach,
                         plate.reynolds, plate.mesh(), plate.order, settings.scheme)) {
  if (comm_.rank() > 0) return;
  const std::string& named = settings.checkpoint.empty() ? restart_ : settings.checkpoint;
  CheckpointFile& file = file_.emplace(is_named_ ? named : "blasius.checkpoint");
  if (!restart_.empty()) {
    Checkpoint checkpoint = file.resume(restart_);
    if (checkpoint.flags != flags_) {
      cli::refuse("the checkpoint {} is of a run with '{}', and this one has '{}'", restart_,
                  checkpoint.flags, flags_);
    }
    stored_ = std::move(checkpoint.numbers);
  }
  if (is_named_) cli::check_output("--checkpoint", named, {});
}

std::vector<double> Keeper::restore(const Discretisation& flow, std::size_t count,
                                    const std::vector<Memory>& vectors) {
  if (restart_.empty()) return {};
  std::vector<double> numbers = std::move(stored_);
  comm_.broadcast(numbers);
  const std::size_t size = flow.lattice().node_count() * unknowns;
  if (const std::size_t wanted = count + vectors.size() * size; numbers.size() != wanted) {
    cli::refuse("the checkpoint {} has {} numbers, where this run has {}", restart_, numbers.size(),
                wanted);
  }
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Buffer<double>(vectors[i]).write(flow.part({&numbers[count + i * size], size}));
  }
  numbers.resize(count);
  return numbers;
}

void Keeper::keep(const Discretisation& flow, std::vector<double> numbers,
                  const std::vector<Memory>& vectors, bool is_last) {
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - last_;
  if (is_last ? !is_wanted_ : comm_.max(waited.count()) < interval_) return;
  for (const Memory& vector : vectors) {
    const std::vector<double> whole = flow.whole(vector);
    numbers.insert(numbers.end(), whole.begin(), whole.end());
  }
  try {
    const std::string remark = file_ ? file_->write({flags_, std::move(numbers)}) : "";
    if (!remark.empty()) cli::note("kiln: " + remark);
    is_written_ = true;
  } catch (const Error& error) {
    // A checkpoint that nobody asked for is no reason to lose the run.
    if (is_named_) throw;
    cli::note(fmt::format("kiln: warning: going on without a checkpoint: {}", error.what()));
  }
  is_wanted_ = true;
  last_ = std::chrono::steady_clock::now();
}

}  // namespace kiln::flow
