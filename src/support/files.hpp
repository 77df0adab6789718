#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "kiln/write_file.hpp"

#include "kiln/support/temporaries.hpp"

namespace kiln {

/// A file's bytes. Throws `ErrorKind::io` with the path and the system's reason. Pipes are read to
/// their end; folders and devices are refused.
[[nodiscard]] std::string read_file(const std::string& path);

/// The same, but gives nothing if the file cannot be read.
[[nodiscard]] std::optional<std::string> try_read_file(const std::string& path);

[[nodiscard]] bool is_regular_file(const std::string& path);

/// The part of `path` before its last slash; "." if it has none.
[[nodiscard]] std::string parent_folder(std::string_view path);

/// Writes a file under a temporary name and renames it on `commit`, so that readers see the old
/// file or the whole new one. Without a commit, nothing is left. A symbolic link is written
/// through, and a pipe or device directly. Every member throws `ErrorKind::io`.
class FileWriter {
 public:
  explicit FileWriter(std::string path);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  /// Small writes are buffered.
  void write(std::string_view text);
  void write(const void* data, std::size_t size) { write({static_cast<const char*>(data), size}); }
  void commit();

 private:
  void write_through(std::string_view text);

  std::string path_;
  std::string destination_;
  std::string temporary_;
  std::string pending_;
  int descriptor_ = -1;
};

}  // namespace kiln
