#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace kiln::test {

/// A new folder, with a space and an accent in its path, that goes away with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Writes a file in the folder and returns its path.
  std::string write(const std::string& name, std::string_view content) const;

 private:
  std::string path_;
};

/// Sets an environment variable for the life of the object.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> earlier_;
};

}  // namespace kiln::test
