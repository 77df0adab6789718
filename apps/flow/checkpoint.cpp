#include "flow/checkpoint.hpp"

#include <xxhash.h>

#include <bit>
#include <filesystem>
#include <fstream>

#include "cli/values.hpp"
#include "kiln/write_file.hpp"

namespace kiln::flow {
namespace {

using cli::refuse;

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

constexpr std::string_view signature = "kiln flow checkpoint ";
constexpr std::string_view version = "1";

std::string checksum(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

/// Up to `limit` bytes from the start of a plain file.
std::string read_bytes(const std::string& path, std::uintmax_t limit) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse("cannot read the checkpoint {}: {}", path, error.message());
  std::string bytes(std::min(size, limit), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes))) refuse("cannot read the checkpoint {}", path);
  return bytes;
}

bool is_checkpoint(const std::string& path) {
  return read_bytes(path, signature.size()) == signature;
}

}  // namespace

void write_checkpoint(const std::string& path, const Checkpoint& checkpoint) {
  std::string bytes = fmt::format("{}{}\n{}\n", signature, version, checkpoint.flags);
  bytes.append(reinterpret_cast<const char*>(checkpoint.numbers.data()),
               checkpoint.numbers.size() * sizeof(double));
  write_file(path, bytes + checksum(bytes));
}

Checkpoint read_checkpoint(const std::string& path) {
  if (!is_checkpoint(path)) refuse("{} is not a checkpoint of kiln flow", path);
  const std::string bytes = read_bytes(path, UINTMAX_MAX);
  std::string_view rest(bytes.data(), bytes.size() - checksum("").size());
  const std::string_view written = std::string_view(bytes).substr(
      signature.size(), std::min<std::size_t>(bytes.find_first_of("\r\n") - signature.size(), 9));
  if (written != version && written.find_first_not_of("0123456789") == std::string_view::npos &&
      !written.empty()) {
    refuse("the checkpoint {} has format version {}, and this kiln reads version {}", path, written,
           version);
  }
  if (!bytes.ends_with(checksum(rest))) {
    refuse("the checkpoint {} is damaged: it was cut short or changed after it was written", path);
  }
  rest.remove_prefix(rest.find('\n') + 1);
  Checkpoint checkpoint{std::string(rest.substr(0, rest.find('\n')))};
  rest.remove_prefix(rest.find('\n') + 1);
  checkpoint.numbers.resize(rest.size() / sizeof(double));
  rest.copy(reinterpret_cast<char*>(checkpoint.numbers.data()),
            checkpoint.numbers.size() * sizeof(double));
  return checkpoint;
}

void check_checkpoint_path(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !is_checkpoint(path)) {
    refuse("{} exists and is not a checkpoint; name another file with --checkpoint", path);
  }
}

}  // namespace kiln::flow
