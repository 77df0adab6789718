#include "flow/keeper.hpp"

#include <algorithm>

#include "cli/output_path.hpp"
#include "cli/values.hpp"

namespace kiln::flow {
namespace {

constexpr double long_run_seconds = 60;

}  // namespace

void Keeping::add_to(cli::Command& command) {
  command
      .option("--checkpoint", checkpoint,
              "Save the state here; without it, a long run saves FLOW.checkpoint every minute")
      .value_name("FILE");
  command.option("--checkpoint-seconds", seconds, "Save no more often than this")
      .value_name("SECONDS");
  command.option("--restart", restart, "Resume a run with the same flags from its checkpoint")
      .value_name("FILE");
}

Keeper::Keeper(Comm comm, const std::string& flow, std::string flags, const Keeping& settings)
    : comm_(std::move(comm)),
      latest_(settings.restart),
      is_named_(!settings.checkpoint.empty() || !settings.restart.empty()),
      interval_(settings.seconds > 0 || is_named_ ? settings.seconds : long_run_seconds),
      flags_(std::move(flags)) {
  cli::require_range("--checkpoint-seconds", settings.seconds, 0, 1e9);
  if (comm_.rank() > 0) return;
  std::ranges::replace(flags_, '\n', ' ');
  const std::string& named = settings.checkpoint.empty() ? settings.restart : settings.checkpoint;
  CheckpointFile& file = file_.emplace(is_named_ ? named : flow + ".checkpoint");
  if (!settings.restart.empty()) {
    stored_ = file.resume(settings.restart);
    if (stored_.flags != flags_) {
      cli::refuse("the checkpoint {} is of a run with '{}', and this one has '{}'",
                  settings.restart, stored_.flags, flags_);
    }
  }
  if (is_named_) cli::check_output("--checkpoint", named, {});
}

Checkpoint Keeper::restore() {
  comm_.broadcast(stored_.numbers);
  return std::exchange(stored_, {});
}

bool Keeper::keep(const std::function<Checkpoint()>& state, bool is_last) {
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - last_;
  if (is_last ? !is_wanted_ : comm_.max(waited.count()) < interval_) return false;
  Checkpoint checkpoint = state();
  checkpoint.flags = flags_;
  try {
    if (file_) {
      const std::string remark = file_->write(checkpoint);
      if (!remark.empty()) cli::note("kiln: " + remark);
      latest_ = file_->path();
    }
  } catch (const Error& error) {
    // A checkpoint that nobody asked for is no reason to lose the run.
    if (is_named_) throw;
    cli::note(fmt::format("kiln: warning: going on without a checkpoint: {}", error.what()));
  }
  is_wanted_ = true;
  last_ = std::chrono::steady_clock::now();
  return true;
}

cli::ExitStatus Keeper::stop(std::int64_t steps, const std::string& cause) const {
  cli::note(fmt::format("kiln: the run stopped after {} steps: {}. No result was written{}", steps,
                        cause,
                        latest_.empty() ? "" : ", but --restart " + latest_ + " resumes it"));
  return cli::work_failed;
}

}  // namespace kiln::flow
