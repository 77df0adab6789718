#include "modes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace occa::detail {

Mode mode_named(std::string_view name) {
  const auto lower = [](std::string text) {
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
  };
  const std::string wanted = lower(std::string(name));
  for (const Mode& mode :
       {Mode{"Serial", "serial", true}, Mode{"OpenMP", "cpu", true}, Mode{"CUDA", "cuda"},
        Mode{"HIP", "hip"}, Mode{"OpenCL", "opencl"}, Mode{"dpcpp", "sycl"}}) {
    if (wanted == lower(mode.name) || wanted == mode.backend) return mode;
  }
  return {std::string(name), wanted};
}

json for_mode(const json& props, const Mode& mode) {
  if (!props.isObject()) {
    if (!props.isInitialized() || props.isNull()) return {};
    throw exception(fmt::format("properties must be an object, but are {}{}", props.dump(0),
                                props.isString() ? "; json::parse reads text" : ""));
  }
  json result = props;
  result.remove("modes");
  for (const auto& [name, block] : props["modes"].object()) {
    if (mode_named(name).backend == mode.backend) result += block;
  }
  return result;
}

std::string device_name(const Mode& mode, const json& props) {
  if (mode.is_cpu) return mode.backend;
  const auto index = [&](const char* key) {
    const json& value = props[key];
    if (value.isInitialized() && (!value.isNumber() || !value.number().isInteger())) {
      throw exception(fmt::format("{} must be an integer, but is {}", key, value.dump(0)));
    }
    return static_cast<std::int64_t>(value);
  };
  if (!mode.has_platforms()) return fmt::format("{}:{}", mode.backend, index("device_id"));
  return fmt::format("{}:{}.{}", mode.backend, index("platform_id"), index("device_id"));
}

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::vector<std::string> search_path(const std::string& name) {
  const std::string list = environment(name);
  std::vector<std::string> folders;
  for (std::size_t first = 0; first < list.size();) {
    const std::size_t end = std::min(list.find(':', first), list.size());
    if (end > first) folders.push_back(list.substr(first, end - first));
    first = end + 1;
  }
  return folders;
}

}  // namespace occa::detail
