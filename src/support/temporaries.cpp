#include "support/temporaries.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <string_view>

namespace kiln {
namespace {

/// It changes only during a `SignalDelay`, so a handler may read it without the lock.
struct Leftovers {
  std::mutex lock;
  std::set<std::string> paths;
  std::set<pid_t> groups;
};

constexpr int ending = -1;
std::atomic<int> delays = 0;  ///< How many exist, or `ending`.
std::atomic<int> pending_signal = 0;
std::atomic<bool> is_cleaning_on = false;

/// Never destroyed, since files are written, and signals come, during exit too.
Leftovers& leftovers() {
  static Leftovers* const all = [] {
    pthread_atfork([] { leftovers().lock.lock(); }, [] { leftovers().lock.unlock(); },
                   [] {
                     leftovers().paths.clear();
                     leftovers().groups.clear();
                     leftovers().lock.unlock();
                     pending_signal = 0;
                     delays = 0;
                   });
    return new Leftovers;
  }();
  return *all;
}

/// `std::filesystem::remove_all` allocates, which a signal's handler must not.
void remove_tree(int parent, const char* name) {
  // A process that has just been killed may yet finish making a file.
  constexpr int most_tries = 4;
  if (unlinkat(parent, name, 0) == 0) return;
  for (int i = 0; i < most_tries && unlinkat(parent, name, AT_REMOVEDIR) != 0; ++i) {
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 1024> entries{};
    for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
        const std::string_view child = entry->d_name;
        if (child != "." && child != "..") remove_tree(folder, entry->d_name);
        at += entry->d_reclen;
      }
    }
    close(folder);
  }
}

/// Does not return if a signal has come and nothing delays it.
void end_if_due() {
  const int number = pending_signal;
  int none = 0;
  if (number == 0 || !delays.compare_exchange_strong(none, ending)) return;
  for (const pid_t leader : leftovers().groups) kill(-leader, SIGKILL);
  for (const std::string& path : leftovers().paths) remove_tree(AT_FDCWD, path.c_str());
  std::signal(number, SIG_DFL);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, number);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  raise(number);
  _exit(128 + number);  // The first process of a container outlives a signal's default action.
}

void on_signal(int number) {
  pending_signal = number;
  end_if_due();
}

template <class Change>
void change_leftovers(const Change& change) {
  Leftovers& all = leftovers();
  const SignalDelay delay;
  const std::scoped_lock guard(all.lock);
  change(all);
}

}  // namespace

SignalDelay::SignalDelay() noexcept {
  for (int count = delays; count == ending || !delays.compare_exchange_weak(count, count + 1);) {
    if (count == ending) pause();  // Another thread is ending the process.
  }
}

SignalDelay::~SignalDelay() {
  --delays;
  end_if_due();
}

void clean_up_on_signals() {
  leftovers();
  is_cleaning_on = true;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

bool cleans_up_on_signals() noexcept { return is_cleaning_on; }

void add_temporary(const std::string& path) {
  change_leftovers([&](Leftovers& all) { all.paths.insert(path); });
}

void drop_temporary(const std::string& path) {
  change_leftovers([&](Leftovers& all) { all.paths.erase(path); });
}

void add_process_group(pid_t leader) {
  change_leftovers([&](Leftovers& all) { all.groups.insert(leader); });
}

void drop_process_group(pid_t leader) {
  change_leftovers([&](Leftovers& all) { all.groups.erase(leader); });
}

}  // namespace kiln
