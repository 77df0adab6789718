#pragma once
#include <chrono>
#include <string>
#include <string_view>

namespace kiln::cli {

/// Shows on standard error how far some work has come: as a bar on a terminal, which is erased at
/// the end, and elsewhere as a line every few seconds.
class Progress {
 public:
  explicit Progress(std::string title);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `fraction` runs from 0 to 1. Calls that come faster than anyone could read are ignored.
  void show(double fraction, std::string_view detail);
  /// The same, but never ignored.
  void announce(double fraction, std::string_view detail);

 private:
  std::string title_;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace kiln::cli
