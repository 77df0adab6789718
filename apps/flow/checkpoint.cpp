#include "flow/checkpoint.hpp"

#include <dirent.h>
#include <sys/file.h>
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <memory>
#include <utility>

#include "cli/input_file.hpp"
#include "cli/values.hpp"
#include "kiln/write_file.hpp"

namespace kiln::flow {
namespace {

using cli::refuse;

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

constexpr std::string_view signature = "kiln flow checkpoint ";
constexpr std::string_view version = "3";

std::string checksum(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

void append_part(std::string& bytes, std::string_view part) {
  const std::uint64_t size = part.size();
  bytes.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(part);
}

std::string_view take_part(std::string_view& rest) {
  std::uint64_t size = 0;
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&size), sizeof(size)));
  const std::string_view part = rest.substr(0, size);
  rest.remove_prefix(part.size());
  return part;
}

std::string content_of(const std::string& path) {
  return std::filesystem::is_regular_file(path) ? cli::InputFile(path).read(SIZE_MAX) : "";
}

/// The first of PATH.1, PATH.2 and so on that is free, or that holds `bytes` already.
std::string numbered(const std::string& path, const std::string& bytes) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}.{}", path, number);
    if (!std::filesystem::exists(name) || content_of(name) == bytes) return name;
  }
}

/// Makes runs that save to one folder take turns, where its file system has locks.
std::shared_ptr<DIR> lock_folder_of(const std::string& path) {
  DIR* folder = opendir(std::filesystem::absolute(path).parent_path().c_str());
  if (folder == nullptr) return nullptr;
  flock(dirfd(folder), LOCK_EX);
  return {folder, closedir};
}

}  // namespace

CheckpointFile::CheckpointFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  if (!std::filesystem::exists(path_, ignored)) return;
  if (!std::filesystem::is_regular_file(path_, ignored) ||
      cli::InputFile(path_).read(signature.size()) != signature) {
    refuse("{} exists and is not a checkpoint; name another file with --checkpoint", path_);
  }
}

std::string CheckpointFile::write(const Checkpoint& checkpoint) {
  std::string bytes = fmt::format("{}{}\n{}\n", signature, version, checkpoint.flags);
  append_part(bytes, {reinterpret_cast<const char*>(checkpoint.numbers.data()),
                      checkpoint.numbers.size() * sizeof(double)});
  for (const std::string& function : checkpoint.functions) append_part(bytes, function);
  bytes += checksum(bytes);

  const std::shared_ptr<DIR> lock = lock_folder_of(path_);
  const std::string found = content_of(path_);
  std::string remark;
  if (!found.empty() && checksum(found) != own_) {
    if (has_written_) {
      const std::string taken = std::exchange(path_, numbered(path_, bytes));
      remark = fmt::format("another run has taken {}, so this one saves to {}", taken, path_);
    } else {
      const std::string copy = numbered(path_, found);
      write_file(copy, found);
      remark = fmt::format("{} held the state of another run, which is now in {}", path_, copy);
    }
  }
  write_file(path_, bytes);
  own_ = checksum(bytes);
  has_written_ = true;
  return remark;
}

Checkpoint CheckpointFile::resume(const std::string& from) {
  cli::InputFile file(from);
  std::string bytes = file.read(signature.size());
  if (bytes != signature) refuse("{} is not a checkpoint of kiln flow", from);
  bytes += file.read(SIZE_MAX);
  std::string_view rest(bytes.data(), bytes.size() - checksum("").size());
  const std::string_view written = std::string_view(bytes).substr(
      signature.size(), std::min<std::size_t>(bytes.find_first_of("\r\n") - signature.size(), 9));
  if (written != version && written != "1" && written != "2" &&
      written.find_first_not_of("0123456789") == std::string_view::npos && !written.empty()) {
    refuse("the checkpoint {} has format version {}, and this kiln reads versions 1 to {}", from,
           written, version);
  }
  if (!bytes.ends_with(checksum(rest))) {
    refuse("the checkpoint {} is damaged: it was cut short or changed after it was written", from);
  }
  rest.remove_prefix(rest.find('\n') + 1);
  Checkpoint checkpoint{.flags = std::string(rest.substr(0, rest.find('\n')))};
  rest.remove_prefix(rest.find('\n') + 1);
  const std::string_view numbers = written == version ? take_part(rest) : std::exchange(rest, {});
  checkpoint.numbers.resize(numbers.size() / sizeof(double));
  numbers.copy(reinterpret_cast<char*>(checkpoint.numbers.data()),
               checkpoint.numbers.size() * sizeof(double));
  while (!rest.empty()) checkpoint.functions.emplace_back(take_part(rest));
  // Version 1 lacks the drag, which is the fifth number of a run that follows time.
  if (written == "1" && !checkpoint.flags.ends_with("steady") && checkpoint.numbers.size() >= 4) {
    checkpoint.numbers.insert(checkpoint.numbers.begin() + 4, NAN);
  }
  own_ = checksum(bytes);
  return checkpoint;
}

}  // namespace kiln::flow
