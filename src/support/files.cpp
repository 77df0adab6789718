#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "kiln/support/temporaries.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"

namespace kiln {
namespace {

constexpr std::size_t block_bytes = 1 << 16;

/// Returns 0 or the error's number.
int read_descriptor(int descriptor, std::string& content) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  // A device such as /dev/zero may have no end.
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) return ENOTSUP;
  reserve_pages(content, static_cast<std::size_t>(status.st_size) + 1);
  content.resize(static_cast<std::size_t>(status.st_size) + 1);
  std::size_t filled = 0;
  while (true) {
    if (filled == content.size()) content.resize(2 * filled + 4096);
    const ssize_t count = read(descriptor, content.data() + filled, content.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  content.resize(filled);
  return 0;
}

int read_path(const std::string& path, std::string& content) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno;
  const int error = read_descriptor(descriptor, content);
  close(descriptor);
  return error;
}

[[noreturn]] void fail_to_write(const std::string& path) {
  fail(ErrorKind::io, "cannot write '{}': {}", path, std::strerror(errno));
}

}  // namespace

std::string read_file(const std::string& path) {
  std::string content;
  if (const int error = read_path(path, content)) {
    fail(ErrorKind::io, "cannot read '{}': {}", path,
         error == ENOTSUP ? "it is a device, not a file" : std::strerror(error));
  }
  return content;
}

std::optional<std::string> try_read_file(const std::string& path) {
  std::string content;
  if (read_path(path, content) != 0) return std::nullopt;
  return content;
}

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string parent_folder(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

FileWriter::FileWriter(std::string path) : path_(std::move(path)), destination_(path_) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_.empty() || (exists && !S_ISREG(status.st_mode))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists) {
      std::error_code error;
      const std::filesystem::path target = std::filesystem::canonical(path_, error);
      if (!error) destination_ = target.string();
    }
    std::random_device random;
    temporary_ =
        fmt::format("{}/.kiln-{:08x}{:08x}.tmp", parent_folder(destination_), random(), random());
    const SignalDelay delay;
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) add_temporary(temporary_);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, status.st_mode & 0777);
  }
  if (descriptor_ < 0) fail_to_write(path_);
}

FileWriter::~FileWriter() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  drop_temporary(temporary_);
}

void FileWriter::write(std::string_view text) {
  if (pending_.size() + text.size() > block_bytes) {
    write_through(pending_);
    pending_.clear();
  }
  if (text.size() >= block_bytes) {
    write_through(text);
  } else {
    pending_ += text;
  }
}

void FileWriter::write_through(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor_, text.data(), text.size());
    if (count < 0 && errno != EINTR) fail_to_write(path_);
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
}

void FileWriter::commit() {
  write_through(pending_);
  pending_.clear();
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_);
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), destination_.c_str()) != 0) fail_to_write(path_);
  drop_temporary(std::exchange(temporary_, {}));
}

void check_writable(const std::string& path) {
  // Opening and closing a pipe would end its reader's input.
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode)) return;
  const FileWriter never_committed(path);
}

void write_file(const std::string& path, std::string_view content) {
  FileWriter writer(path);
  writer.write(content);
  writer.commit();
}

TemporaryFolder::TemporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  for (const char* root : {chosen, "/tmp", "/var/tmp"}) {
    if (root == nullptr || *root == '\0') continue;
    path_ = std::filesystem::absolute(root) / "kiln-XXXXXX";
    const SignalDelay delay;
    if (mkdtemp(path_.data()) == nullptr) continue;
    add_temporary(path_);
    return;
  }
  fail(ErrorKind::io, "cannot make a temporary folder: {}; set TMPDIR to a writable one",
       std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  drop_temporary(path_);
}

std::string TemporaryFolder::file(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

}  // namespace kiln
