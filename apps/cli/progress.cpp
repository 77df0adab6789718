#include "cli/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "kiln/comm.hpp"

namespace kiln::cli {
namespace {

constexpr std::chrono::milliseconds bar_interval(100);
constexpr std::chrono::milliseconds line_interval(5000);
constexpr int bar_width = 24;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string title)
    : title_(std::move(title)),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_(std::chrono::steady_clock::now()) {
  if (!on_terminal_) next_ += line_interval;
}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::show(double fraction, std::string_view detail) {
  if (std::chrono::steady_clock::now() >= next_) announce(fraction, detail);
}

void Progress::announce(double fraction, std::string_view detail) {
  if (Comm::world().rank() != 0) return;
  next_ = std::chrono::steady_clock::now() + (on_terminal_ ? bar_interval : line_interval);
  const double done = fraction > 0 ? std::min(fraction, 1.0) : 0;
  if (!on_terminal_) {
    fmt::print(stderr, "{}: {:.0f}%, {}\n", title_, 100 * done, detail);
    return;
  }
  const std::string filled(static_cast<std::size_t>(done * bar_width), '#');
  const std::string line =
      fmt::format("{} [{:.<{}}] {:3.0f}% {}", title_, filled, bar_width, 100 * done, detail);
  fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_width() - 1));
  drawn_ = true;
}

}  // namespace kiln::cli
