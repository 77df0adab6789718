#pragma once
#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace kiln::cli {

/// A file or pipe that is read from its start. Every member throws `ErrorKind::io`, with the path
/// and the system's reason.
class InputFile {
 public:
  explicit InputFile(std::string path);

  /// Fills `bytes`, and returns how many there were: fewer only at the end of the file.
  std::size_t read_into(std::span<std::byte> bytes);

  /// The next bytes, up to `most` of them.
  [[nodiscard]] std::string read(std::size_t most);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace kiln::cli
