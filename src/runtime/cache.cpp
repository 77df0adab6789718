#include "kiln/cache.hpp"

#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <mutex>

#include "runtime/cache.hpp"
#include "runtime/forks.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr std::string_view entry_magic = "kiln cache entry";
constexpr std::uint64_t entry_version = 1;
constexpr std::string_view entry_suffix = ".kbin";
constexpr std::string_view translation_suffix = ".ktr";

std::atomic<std::size_t> compilations = 0;
std::atomic<detail::CodeSource> code_source = nullptr;

struct ChosenFolder {
  detail::ForkSafeMutex mutex;
  std::string path;
};

ChosenFolder& chosen_folder() {
  static ChosenFolder folder;
  return folder;
}

std::string entry_path(const std::string& folder, std::string_view key) {
  return fmt::format("{}/kernels/{}{}", folder, key, entry_suffix);
}

std::string translation_path(const std::string& folder, std::string_view key) {
  return fmt::format("{}/translations/{}{}", folder, key, translation_suffix);
}

/// A reader that stands at the entry's key.
std::optional<RecordReader> open_entry(std::string_view bytes) {
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader || reader->text() != entry_magic || reader->number() != entry_version) {
    return std::nullopt;
  }
  return reader;
}

std::optional<backend::Code> load_entry(const std::string& path, const std::string& key,
                                        const std::string& compiler) {
  const std::string bytes = try_read_file(path).value_or("");
  std::optional<RecordReader> reader = open_entry(bytes);
  if (!reader || reader->text() != key) return std::nullopt;
  const std::string_view built_by = reader->text();
  if (!compiler.empty() && built_by != compiler) return std::nullopt;
  return detail::read_code(*reader);
}

std::string identity_of(const backend::Job& job, const backend::Compiler& compiler) {
  const std::string location = compiler.locate(job.compiler);
  return is_regular_file(location) ? file_identity(location) : location;
}

CacheContents visit_entries(bool remove) {
  CacheContents contents;
  const std::string folder = cache_folder();
  if (folder.empty()) return contents;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/kernels", error)) {
    if (entry.path().extension() != entry_suffix) continue;
    const std::uintmax_t bytes = entry.file_size(error);
    if (error) continue;  // Another process has removed it.
    if (remove && !std::filesystem::remove(entry.path(), error) && error) {
      fail(ErrorKind::io, "cannot remove '{}': {}", entry.path().string(), error.message());
    }
    ++contents.binaries;
    contents.bytes += bytes;
  }
  if (!remove) return contents;
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/translations", error)) {
    if (entry.path().extension() == translation_suffix)
      std::filesystem::remove(entry.path(), error);
  }
  return contents;
}

}  // namespace

std::string cache_folder() {
  {
    const std::lock_guard lock(chosen_folder().mutex);
    if (!chosen_folder().path.empty()) return chosen_folder().path;
  }
  if (std::string path = environment_variable("KILN_CACHE_DIR"); !path.empty()) return path;
  if (const std::string path = environment_variable("XDG_CACHE_HOME"); path.starts_with('/')) {
    return path + "/kiln";
  }
  const std::string home = environment_variable("HOME");
  return home.empty() ? "" : home + "/.cache/kiln";
}

void set_cache_folder(std::string path) {
  const std::lock_guard lock(chosen_folder().mutex);
  chosen_folder().path = std::move(path);
}

CacheContents cache_contents() { return visit_entries(false); }

CacheContents clear_cache() { return visit_entries(true); }

bool add_cache_entry(std::string_view bytes) {
  std::optional<RecordReader> reader = open_entry(bytes);
  const std::string_view key = reader ? reader->text() : "";
  if (key.empty() || key.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return false;
  }
  const std::string folder = cache_folder();
  if (!folder.empty() && !is_regular_file(entry_path(folder, key))) {
    detail::write_cache_file(entry_path(folder, key), bytes);
  }
  return true;
}

std::size_t compilation_count() noexcept { return compilations; }

void detail::write_cache_file(const std::string& path, std::string_view content) {
  for (std::size_t end = path.find('/', 1); end != std::string::npos;
       end = path.find('/', end + 1)) {
    mkdir(path.substr(0, end).c_str(), 0700);
  }
  try {
    write_file(path, content);
  } catch (const Error&) {
    return;
  }
}

void detail::write_code(RecordWriter& writer, const backend::Code& code) {
  writer.text(code.bytes).text(code.log).number(code.resources.size());
  for (const auto& [entry, used] : code.resources) {
    writer.text(entry).number(used.registers).number(used.spill_bytes);
    writer.number(used.stack_bytes).number(used.shared_bytes);
  }
}

backend::Code detail::read_code(RecordReader& reader) {
  backend::Code code;
  code.bytes = reader.text();
  code.log = reader.text();
  for (std::uint64_t left = reader.number(); left > 0; --left) {
    KernelResources& used = code.resources[std::string(reader.text())];
    used.registers = static_cast<int>(reader.number());
    used.spill_bytes = reader.number();
    used.stack_bytes = reader.number();
    used.shared_bytes = reader.number();
  }
  return code;
}

std::string detail::entry_of(const backend::Job& job, const backend::Compiler& compiler,
                             const backend::Code& code) {
  RecordWriter writer;
  writer.text(entry_magic).number(entry_version).text(job.key).text(identity_of(job, compiler));
  write_code(writer, code);
  return writer.sealed();
}

std::optional<backend::Code> detail::find_code(const backend::Job& job,
                                               const backend::Compiler& compiler) {
  const std::string folder = cache_folder();
  if (folder.empty()) return std::nullopt;
  return load_entry(entry_path(folder, job.key), job.key, identity_of(job, compiler));
}

std::string detail::find_translation(std::string_view key) {
  const std::string folder = cache_folder();
  return folder.empty() ? "" : try_read_file(translation_path(folder, key)).value_or("");
}

void detail::store_translation(std::string_view key, std::string_view bytes) {
  const std::string folder = cache_folder();
  if (!folder.empty()) write_cache_file(translation_path(folder, key), bytes);
}

backend::Code detail::find_or_compile(const backend::Job& job, const backend::Compiler& compiler) {
  if (std::optional<backend::Code> code = find_code(job, compiler)) return std::move(*code);
  const std::string& key = job.key;
  const std::string folder = cache_folder();
  const std::string path = entry_path(folder, key);
  const auto compile = [&] {
    ++compilations;
    backend::Code code = compiler.compile(job);
    if (!folder.empty()) write_cache_file(path, entry_of(job, compiler, code));
    return code;
  };
  const CodeSource source = code_source;
  if (source == nullptr) return compile();

  const std::string bytes = source(key, [&] {
    RecordWriter writer;
    write_code(writer, compile());
    return writer.sealed();
  });
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader) return compile();
  backend::Code code = read_code(*reader);
  // Where ranks share a file system, the one that compiled has stored it.
  if (!folder.empty() && !is_regular_file(path))
    write_cache_file(path, entry_of(job, compiler, code));
  return code;
}

void detail::set_code_source(CodeSource source) { code_source = source; }

bool detail::has_code_source() { return code_source != nullptr; }

}  // namespace kiln
