#pragma once
#include <string>
#include <string_view>

namespace kiln {

/// From now on SIGINT, SIGTERM and SIGHUP stop the compilers that Kiln has started and remove its
/// temporary files, and then end the process as they would have. A signal that the program handles
/// or ignores is left as it is. Kiln installs no handler but through this call.
void clean_up_on_signals();

/// Adds a file or folder to what such a signal removes, or takes it off again. A forked process
/// starts with none.
void add_temporary(const std::string& path);
void drop_temporary(const std::string& path);

/// While one exists, on any thread, such a signal waits. It is for a few steps that belong
/// together, such as making a file and adding it.
class SignalDelay {
 public:
  SignalDelay() noexcept;
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;
  ~SignalDelay();
};

/// A new private folder under `TMPDIR`, removed with its content at the end of its life or by such
/// a signal.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::string file(std::string_view name) const;

 private:
  std::string path_;
};

}  // namespace kiln
