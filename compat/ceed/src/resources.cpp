// libCEED's resource strings, and the Kiln devices that they stand for.
#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "library.hpp"

namespace kiln::ceed {
namespace {

struct Family {
  std::string_view prefix;
  std::string_view backend;
  std::vector<std::string_view> variants;  ///< The one that a short name means comes first.
};

struct Registry {
  Registry() {
    const std::vector<std::string_view> gpu{"gen", "shared", "ref", "magma", "magma/det"};
    for (const Family& family :
         {Family{"/cpu/self/",
                 "serial",
                 {"gen", "xsmm/blocked", "xsmm/serial", "avx/blocked", "avx/serial", "sve/blocked",
                  "sve/serial", "opt/blocked", "opt/serial", "ref/serial", "ref/blocked",
                  "memcheck/serial", "memcheck/blocked"}},
          Family{"/gpu/cuda/", "cuda", gpu}, Family{"/gpu/hip/", "hip", gpu},
          Family{"/gpu/sycl/", "sycl", {"gen", "shared", "ref"}},
          Family{"/cpu/sycl/", "sycl", {"shared", "ref"}}}) {
      for (const std::string_view variant : family.variants) {
        names.push_back(fmt::format("{}{}", family.prefix, variant));
        backends.emplace_back(family.backend);
      }
    }
    for (const std::string& backend : backend_names()) {
      names.push_back("/kiln/" + backend);
      backends.push_back(backend);
    }
  }
  std::vector<std::string> names, backends;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

std::string list_of_names() {
  std::string list;
  for (const std::string& name : registry().names) list += "  " + name + "\n";
  return list;
}

bool is_index(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
}

/// SYCL's GPUs and CPUs are one back end in Kiln, so `index` counts those of the wanted kind.
std::string sycl_device(bool wants_gpu, const std::string& index) {
  const BackendStatus status = probe_backend("sycl");
  int skipped = 0;
  for (std::size_t i = 0; i < status.devices.size(); ++i) {
    if (status.devices[i].is_gpu != wants_gpu) continue;
    if (index.empty() || index == std::to_string(skipped++)) return fmt::format("sycl:{}", i);
  }
  throw Failure(CEED_ERROR_BACKEND,
                "No SYCL devices of the requested type are available. " + status.absence);
}

/// The first resource that starts with `start`. Among vendors, one whose device is present wins.
std::size_t find_resource(const std::string& start) {
  const std::vector<std::string>& names = registry().names;
  const std::vector<std::string>& backends = registry().backends;
  const std::size_t exact = std::ranges::find(names, start) - names.begin();
  if (exact < names.size()) return exact;
  std::vector<std::size_t> matches;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].starts_with(start) &&
        (matches.empty() || backends[matches.back()] != backends[i])) {
      matches.push_back(i);
    }
  }
  check(!matches.empty() && !start.empty(), CEED_ERROR_MAJOR,
        "No suitable backend: {}\nA resource is the start of one of these:\n{}", start,
        list_of_names());
  const auto present = std::ranges::find_if(matches, [&](std::size_t i) {
    return matches.size() == 1 || backends[i] == "serial" ||
           !probe_backend(backends[i]).devices.empty();
  });
  return present == matches.end() ? matches.front() : *present;
}

}  // namespace

Resource parse_resource(const std::string& text) {
  if (text == "help" || text.starts_with("help:")) {
    fprintf(stderr, "Available backend resources:\n%s", list_of_names().c_str());
    return parse_resource(text.size() > 5 ? text.substr(5) : "/cpu/self");
  }
  const std::string start = text.substr(0, text.find(':'));
  const bool is_default = start == "/kiln" || start == "/kiln/";
  Resource resource{"/kiln"};
  if (!is_default) {
    const std::size_t found = find_resource(start);
    resource = {registry().names[found], registry().backends[found]};
  }
  resource.is_checking = resource.name.starts_with("/cpu/self/memcheck");
  resource.is_deterministic = resource.name.ends_with("/ref") || resource.name.ends_with("/det");

  // Options meant for libCEED's other back ends are passed over, as libCEED passes them over.
  std::string index;
  for (std::size_t at = start.size(); at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(":,", at + 1), text.size());
    const std::string option = text.substr(at + 1, end - at - 1);
    if (option.starts_with("device_id=")) {
      index = option.substr(option.find('=') + 1);
      check(is_index(index), CEED_ERROR_MAJOR, "in the resource {}, device_id is not a number",
            text);
    } else if (is_index(option)) {
      index = option;
    } else if (option == "strides=plain") {
      resource.has_plain_strides = true;
    }
    at = end;
  }
  if (resource.device == "sycl" && !resource.name.starts_with("/kiln")) {
    resource.device = sycl_device(resource.name.starts_with("/gpu"), index);
  } else if (!index.empty() && !is_default && resource.device != "serial") {
    resource.device += ":" + index;
    resource.has_index = true;
  } else if (resource.device == "cuda" || resource.device == "hip") {
    resource.device += ":current";
  }
  return resource;
}

}  // namespace kiln::ceed

int CeedRegistryGetList(size_t* count, char*** const resources, CeedInt** priorities) {
  return kiln::ceed::guard([&] {
    std::vector<std::string>& names = kiln::ceed::registry().names;
    *count = names.size();
    *resources = static_cast<char**>(malloc(*count * sizeof(char*)));
    if (priorities != nullptr)
      *priorities = static_cast<CeedInt*>(malloc(*count * sizeof(CeedInt)));
    for (std::size_t i = 0; i < *count; ++i) {
      (*resources)[i] = names[i].data();
      if (priorities != nullptr) (*priorities)[i] = static_cast<CeedInt>(i);
    }
  });
}
