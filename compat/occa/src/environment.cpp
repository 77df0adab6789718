#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>

#include "kiln/cache.hpp"
#include "occa/utils.hpp"
#include "state.hpp"

namespace occa {

using namespace detail;

namespace {

std::array<std::atomic<void (*)(const char*)>, 2> writers;

std::mutex mutex;  // Guards the next two.
std::map<std::string, std::string> library_paths;
std::string followed_cache_folder;

std::string as_folder(const std::string& path) {
  return path.empty() || path.ends_with('/') ? path : path + '/';
}

/// The folder in an environment variable, else the prefix that this library is installed under.
std::string folder_or_prefix(const char* variable) {
  std::string folder = environment(variable);
  Dl_info library{};
  if (folder.empty() && dladdr(&library_paths, &library) != 0) {
    folder = library.dli_fname;
    folder = folder.substr(0, folder.rfind('/') + 1) + "..";
  }
  return as_folder(folder);
}

std::string first_cache_folder() {
  const std::string chosen = environment("OCCA_CACHE_DIR");
  return chosen.empty() ? followed_cache_folder = as_folder(kiln::cache_folder())
                        : as_folder(chosen);
}

}  // namespace

std::string env::OCCA_DIR = folder_or_prefix("OCCA_DIR");
std::string env::OCCA_INSTALL_DIR = folder_or_prefix("OCCA_INSTALL_DIR");
std::string env::OCCA_CACHE_DIR = first_cache_folder();

void env::setOccaCacheDir(const std::string& path) {
  OCCA_CACHE_DIR = as_folder(path);
  follow_cache_folder();
}

void detail::follow_cache_folder() {
  const std::lock_guard lock(mutex);
  if (followed_cache_folder == env::OCCA_CACHE_DIR) return;
  followed_cache_folder = env::OCCA_CACHE_DIR;
  kiln::set_cache_folder(followed_cache_folder);
}

json& settings() {
  static json values = [] {
    const std::string chosen = environment("OCCA_CONFIG");
    const std::string path =
        chosen.empty() ? as_folder(env::OCCA_CACHE_DIR) + "config.json" : chosen;
    const json versions{{"version", OCCA_VERSION_STR}, {"okl_version", OKL_VERSION_STR}};
    return io::exists(path) ? versions + json::read(path) : versions;
  }();
  return values;
}

std::string detail::find_file(const std::string& filename) {
  constexpr std::string_view scheme = "occa://";
  if (filename.starts_with(scheme)) {
    const std::size_t slash = filename.find('/', scheme.size());
    const std::lock_guard lock(mutex);
    const auto library = library_paths.find(filename.substr(scheme.size(), slash - scheme.size()));
    return library == library_paths.end() ? filename : library->second + filename.substr(slash + 1);
  }
  if (filename.starts_with("~/")) return environment("HOME") + filename.substr(1);
  if (filename.starts_with('/')) return filename;
  for (const std::string& folder : search_path("OCCA_KERNEL_PATH")) {
    std::string path = as_folder(folder) + filename;
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return filename;
}

bool io::exists(const std::string& filename) {
  return access(find_file(filename).c_str(), F_OK) == 0;
}

void io::addLibraryPath(const std::string& library, const std::string& path) {
  if (library.empty() || library.find('/') != std::string::npos) {
    throw exception("a library's name cannot be empty or hold a slash, but is '" + library + "'");
  }
  const std::lock_guard lock(mutex);
  library_paths[library] = as_folder(path);
}

double sys::currentTime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void detail::redirect(Channel channel, void (*write)(const char*)) {
  writers[static_cast<int>(channel)] = write;
}

void detail::print(Channel channel, const std::string& text) {
  if (const auto write = writers[static_cast<int>(channel)].load()) return write(text.c_str());
  std::FILE* file = channel == Channel::error ? stderr : stdout;
  std::fputs(text.c_str(), file);
  std::fflush(file);
}

}  // namespace occa
