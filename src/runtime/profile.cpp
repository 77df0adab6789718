#include "runtime/profile.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <tuple>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

/// Launches whose markers may be outstanding. The older half is read when there are more.
constexpr std::size_t most_pending = 2048;
/// Launches that a trace holds, which is about 250 MB of it. The table counts all.
constexpr std::size_t most_traced = 2'000'000;

/// The trace's path, with "%p" replaced by the process's id; empty if only a table is wanted.
std::string trace_path() {
  std::string path = environment_variable("KILN_PROFILE");
  if (path == "1") return {};
  if (const std::size_t at = path.find("%p"); at != std::string::npos) {
    path.replace(at, 2, std::to_string(getpid()));
  }
  return path;
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class Profile {
 public:
  /// It is never destroyed: its markers would outlive their drivers.
  static Profile& instance() {
    static Profile* const profile = [] {
      auto made = std::make_unique<Profile>();
      std::atexit([] { at_exit(&Profile::report); });
      return made.release();
    }();
    return *profile;
  }

  Profile() : path_(trace_path()) {
    if (path_.empty()) return;
    try {
      const FileWriter fails_now_rather_than_at_exit(path_);
    } catch (const Error& error) {
      fail(error.kind(), "KILN_PROFILE: {}", error.what());
    }
  }

  void measure(const std::shared_ptr<Hardware>& hardware, backend::Queue& queue,
               const std::string& kernel, const std::string& source,
               const std::function<void()>& launch) {
    if (getpid() != process_) return launch();  // A child reports nothing.
    std::unique_lock lock(mutex_);
    Pending pending{
        &clock_of(hardware, queue), &totals_[{hardware->name, kernel, source}],
        tracks_
            .try_emplace({hardware->name, &queue, std::this_thread::get_id()}, tracks_.size() + 1)
            .first->second};
    lock.unlock();
    pending.start = queue.record();
    launch();
    pending.end = queue.record();
    lock.lock();
    pending_.push_back(std::move(pending));
    if (pending_.size() > most_pending) collect(most_pending / 2);
  }

 private:
  /// A marker of a device, and the time on the host when it was reached.
  struct Clock {
    std::shared_ptr<Hardware> hardware;
    std::unique_ptr<backend::Marker> origin;
    double seconds = 0;
  };
  struct Total {
    std::int64_t calls = 0;
    double seconds = 0;
  };
  /// By device, kernel and source.
  using Totals = std::map<std::tuple<std::string, std::string, std::string>, Total>;
  /// The trace has a numbered track for each device, stream and launching thread.
  using Tracks = std::map<std::tuple<std::string, const void*, std::thread::id>, std::size_t>;

  struct Pending {
    const Clock* clock;
    Total* total;
    std::size_t track;
    std::unique_ptr<backend::Marker> start, end;
  };
  struct Span {
    const Total* total;
    std::size_t track;
    double start, seconds;
  };

  static void at_exit(void (Profile::*action)()) noexcept {
    try {
      Profile& profile = instance();
      if (getpid() != profile.process_) return;
      const std::lock_guard lock(profile.mutex_);
      (profile.*action)();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "kiln: KILN_PROFILE: %s\n", error.what());
    }
  }

  const Clock& clock_of(const std::shared_ptr<Hardware>& hardware, backend::Queue& queue) {
    Clock& clock = clocks_[hardware.get()];
    if (clock.origin) return clock;
    clock = {hardware, queue.record()};
    clock.origin->wait();
    clock.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - born_).count();
    // Exit handlers run last to first, so this one runs before the driver's own.
    std::atexit([] { at_exit(&Profile::collect_all); });
    return clock;
  }

  void collect(std::size_t count) {
    const std::vector<Pending> oldest(std::move_iterator(pending_.begin()),
                                      std::move_iterator(pending_.begin() + count));
    pending_.erase(pending_.begin(), pending_.begin() + count);
    for (const Pending& launch : oldest) {
      launch.end->wait();
      const double seconds = launch.end->seconds_since(*launch.start);
      ++launch.total->calls;
      launch.total->seconds += seconds;
      if (path_.empty() || spans_.size() == most_traced) continue;
      const double start =
          launch.clock->seconds + launch.start->seconds_since(*launch.clock->origin);
      spans_.push_back({launch.total, launch.track, start, seconds});
    }
  }

  void collect_all() { collect(pending_.size()); }

  void report() {
    std::fflush(stdout);
    print_table();
    if (path_.empty()) return;
    write_trace();
    fmt::print(
        stderr, "The trace{} is in {}\n",
        spans_.size() == most_traced ? fmt::format(" of the first {} launches", most_traced) : "",
        path_);
  }

  void print_table() const {
    std::vector<const Totals::value_type*> rows;
    double sum = 0;
    for (const auto& row : totals_) {
      if (row.second.calls > 0) rows.push_back(&row);
      sum += row.second.seconds;
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [](auto* a, auto* b) { return a->second.seconds > b->second.seconds; });
    fmt::print(stderr, "Kiln profile\n{:>12} {:>6} {:>9} {:>12}  {:<8} kernel\n", "total ms",
               "share", "calls", "mean us", "device");
    for (const auto* row : rows) {
      const auto& [device, kernel, source] = row->first;
      const auto [calls, seconds] = row->second;
      fmt::print(stderr, "{:12.3f} {:5.1f}% {:9} {:12.2f}  {:<8} {} ({})\n", 1e3 * seconds,
                 sum > 0 ? 100 * seconds / sum : 0, calls,
                 1e6 * seconds / static_cast<double>(calls), device, kernel, source);
    }
  }

  /// Writes the Trace Event Format's JSON, whose times are in microseconds.
  void write_trace() const {
    FileWriter file(path_);
    file.write(fmt::format(R"({{"otherData":{{"kiln_trace_version":1}},"traceEvents":[
{{"ph":"M","pid":{},"name":"process_name","args":{{"name":"Kiln"}}}})",
                           process_));
    for (const auto& [key, track] : tracks_) {
      file.write(fmt::format(R"(,
{{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                             process_, track, json_string(std::get<0>(key))));
    }
    std::map<const Total*, std::string> labels;
    for (const auto& [key, total] : totals_) {
      labels[&total] = fmt::format(R"("name":{},"cat":{})", json_string(std::get<1>(key)),
                                   json_string(std::get<2>(key)));
    }
    for (const Span& span : spans_) {
      file.write(fmt::format(R"(,
{{"ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},{}}})",
                             process_, span.track, 1e6 * span.start, 1e6 * span.seconds,
                             labels[span.total]));
    }
    file.write("\n]}\n");
    file.commit();
  }

  std::string path_;
  pid_t process_ = getpid();
  std::chrono::steady_clock::time_point born_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::map<const Hardware*, Clock> clocks_;
  Totals totals_;
  Tracks tracks_;
  std::vector<Pending> pending_;
  std::vector<Span> spans_;
};

}  // namespace

bool is_profiling() {
  static const bool is_on = [] {
    const std::string value = environment_variable("KILN_PROFILE");
    return !value.empty() && value != "0";
  }();
  return is_on;
}

void profile_launch(const std::shared_ptr<Hardware>& hardware, backend::Queue& queue,
                    const std::string& kernel, const std::string& source,
                    const std::function<void()>& launch) {
  Profile::instance().measure(hardware, queue, kernel, source, launch);
}

}  // namespace kiln::detail
