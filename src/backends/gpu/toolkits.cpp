#include "backends/gpu/toolkits.hpp"

#include <link.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "support/files.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend::gpu {
namespace {

using Folders = std::vector<std::string>;

/// `below` in each entry of `folder` whose name begins with `start`, from the last name to the
/// first. That puts pip's "cuda_nvrtc" before "cu13", which needs a newer driver.
Folders in_each(const std::string& folder, std::string_view start, std::string_view below) {
  Folders found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(start)) found.push_back(entry.path() / below);
  }
  std::ranges::sort(found, std::greater());
  return found;
}

/// Where pip puts packages: around Kiln's own, on `PYTHONPATH`, and in the active environment.
Folders python_sites() {
  static const char anchor = 0;
  Folders sites = split(environment_variable("PYTHONPATH"), ":");
  sites.insert(sites.begin(), parent_folder(file_of_address(&anchor)) + "/../..");
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = environment_variable(variable);
    if (prefix.empty()) continue;
    std::ranges::copy(in_each(prefix + "/lib", "python", "site-packages"),
                      std::back_inserter(sites));
  }
  return sites;
}

void add_libraries_of(const char* variable, Folders& folders) {
  const std::string root = environment_variable(variable);
  if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
}

}  // namespace

std::string loaded_library(std::string_view stem) {
  struct Search {
    std::string_view stem;
    std::string path;
  } search{stem};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& [wanted, found] = *static_cast<Search*>(data);
        const std::string_view path = object->dlpi_name;
        if (path.substr(path.rfind('/') + 1).starts_with(wanted)) found = path;
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.path;
}

std::string find_cuda_library(std::string_view stem) {
  Folders chosen;
  add_libraries_of("CUDA_HOME", chosen);
  add_libraries_of("CUDA_PATH", chosen);
  std::string path = find_library(stem, chosen, {"/usr/local/cuda/lib64", "/opt/cuda/lib64"});
  if (path.empty()) path = loaded_library(stem);
  if (!path.empty()) return path;
  Folders packages;
  for (const std::string& site : python_sites()) {
    std::ranges::copy(in_each(site + "/nvidia", "cu", "lib"), std::back_inserter(packages));
  }
  add_libraries_of("CONDA_PREFIX", packages);
  return find_library(stem, packages, {});
}

std::string find_rocm_library(std::string_view stem) {
  if (std::string loaded = loaded_library(stem); !loaded.empty()) return loaded;
  Folders chosen;
  if (const std::string runtime = loaded_library("libamdhip64.so"); !runtime.empty()) {
    chosen.push_back(parent_folder(runtime));
  }
  add_libraries_of("ROCM_PATH", chosen);
  if (std::string path = find_library(stem, chosen, {"/opt/rocm/lib"}); !path.empty()) return path;
  Folders packages = python_sites();
  for (std::string& site : packages) site += "/torch/lib";
  add_libraries_of("CONDA_PREFIX", packages);
  return find_library(stem, packages, {});
}

}  // namespace kiln::backend::gpu
