#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <utility>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

/// The unversioned name if the folder has it, else the highest major version.
std::string find_in_folder(const std::string& folder, std::string_view stem) {
  std::string plain = fmt::format("{}/{}", folder, stem);
  if (is_regular_file(plain)) return plain;
  const std::string prefix = fmt::format("{}.", stem);
  std::string best;
  std::uint64_t best_version = 0;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    const std::uint64_t version = count_after(name, prefix);
    if (best.empty() || version > best_version) {
      best = entry.path();
      best_version = version;
    }
  }
  return best;
}

/// The loader's cache holds each library's full path as a C string.
std::string find_in_loader_cache(std::string_view stem) {
  const std::string cache = try_read_file("/etc/ld.so.cache").value_or("");
  const std::size_t found = cache.find(fmt::format("/{}", stem));
  if (found == std::string::npos) return "";
  const std::string path = cache.c_str() + cache.rfind('\0', found) + 1;
  return is_regular_file(path) ? path : "";
}

}  // namespace

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail(ErrorKind::unavailable, "{}", dlerror());
}

void* SharedLibrary::find(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void* SharedLibrary::get(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) fail(ErrorKind::unavailable, "{} is too old: it lacks {}", name_, symbol);
  return address;
}

std::string find_library(std::string_view stem, const std::vector<std::string>& first,
                         const std::vector<std::string>& last) {
  for (const auto& folders : {first, split(environment_variable("LD_LIBRARY_PATH"), ":"), last}) {
    for (const std::string& folder : folders) {
      std::string path = find_in_folder(folder, stem);
      if (!path.empty()) return path;
    }
  }
  return find_in_loader_cache(stem);
}

std::string file_of_address(const void* address) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return "";
  if (*map->l_name != '\0') return map->l_name;
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace kiln
