#include "cli/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "kiln/error.hpp"

namespace kiln::cli {

InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb"), std::fclose) {
  if (!file_) fail();
}

std::size_t InputFile::read_into(std::span<std::byte> bytes) {
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail();
  return count;
}

std::string InputFile::read(std::size_t most) {
  constexpr std::size_t piece = 1 << 16;
  std::string bytes;
  while (bytes.size() < most && std::feof(file_.get()) == 0) {
    const std::size_t done = bytes.size();
    bytes.resize(done + std::min(piece, most - done));
    bytes.resize(done + read_into(std::as_writable_bytes(std::span(bytes).subspan(done))));
  }
  return bytes;
}

void InputFile::fail() const {
  const std::string reason = std::strerror(errno);
  throw Error(ErrorKind::io, "cannot read " + path_ + ": " + reason);
}

}  // namespace kiln::cli
