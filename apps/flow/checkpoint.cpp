#include "flow/checkpoint.hpp"

#include <xxhash.h>

#include <bit>
#include <filesystem>

#include "cli/input_file.hpp"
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

}  // namespace

void write_checkpoint(const std::string& path, const Checkpoint& checkpoint) {
  std::string bytes = fmt::format("{}{}\n{}\n", signature, version, checkpoint.flags);
  bytes.append(reinterpret_cast<const char*>(checkpoint.numbers.data()),
               checkpoint.numbers.size() * sizeof(double));
  write_file(path, bytes + checksum(bytes));
}

Checkpoint read_checkpoint(const std::string& path) {
  cli::InputFile file(path);
  std::string bytes = file.read(signature.size());
  if (bytes != signature) refuse("{} is not a checkpoint of kiln flow", path);
  bytes += file.read(SIZE_MAX);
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
  if (!std::filesystem::exists(path, ignored)) return;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      cli::InputFile(path).read(signature.size()) != signature) {
    refuse("{} exists and is not a checkpoint; name another file with --checkpoint", path);
  }
}

}  // namespace kiln::flow
