#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "modes.hpp"

namespace occa::detail {
namespace {

constexpr const char* prologue_name = "occa-properties.h";

std::string upper(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string first_of(std::initializer_list<std::string> choices) {
  for (const std::string& choice : choices) {
    if (!choice.empty()) return choice;
  }
  return {};
}

/// Splits at blanks, minding quotes and backslashes as a shell does. Nothing is expanded.
strVector split_words(std::string_view text) {
  strVector words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw exception(fmt::format("a quote is not closed in the flags: {}", text));
  return words;
}

/// The strings of an array, or a single string.
strVector strings(const json& value) {
  return value.isString() ? strVector{value.string()} : value.toVector<std::string>();
}

/// Turns flags for nvcc into flags for NVRTC, which has no host compiler and always optimises.
strVector for_nvrtc(const strVector& flags) {
  const auto among = [](std::string_view flag, std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), flag) != names.end();
  };
  strVector result;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    std::string flag = flags[i];
    const std::string name = flag.substr(0, flag.find('='));
    const bool is_for_driver =
        among(name, {"-Xcompiler", "--compiler-options", "-ccbin", "--compiler-bindir", "-arch",
                     "--gpu-architecture", "-code", "-gencode", "--generate-code", "-x"});
    const bool takes_value =
        is_for_driver || among(name, {"-Xptxas", "--ptxas-options", "-maxrregcount",
                                      "--maxrregcount", "-std", "--std"});
    if (takes_value && name == flag && i + 1 < flags.size()) flag += '=' + flags[++i];
    if (is_for_driver || flag.starts_with("-O") || among(flag, {"-g", "-m64", "-fPIC"})) continue;
    result.push_back(flag);
  }
  return result;
}

void add_compiler(const Mode& mode, const json& props, bool is_c, kiln::BuildOptions& options) {
  const auto property = [&](const char* key) {
    std::string text;
    for (const std::string& part : strings(props[key])) text += part + ' ';
    return text;
  };
  if (!mode.is_cpu) {
    const std::string variable = fmt::format("OCCA_{}_COMPILER_FLAGS", upper(mode.name));
    options.flags = split_words(first_of({property("compiler_flags"), environment(variable)}));
    if (mode.backend == "cuda") options.flags = for_nvrtc(options.flags);
    return;
  }
  const std::string flags = is_c ? "CFLAGS" : "CXXFLAGS";
  const strVector command =
      split_words(first_of({environment(is_c ? "OCCA_CC" : "OCCA_CXX"), property("compiler")}));
  if (!command.empty()) {
    options.compiler = command.front();
    options.flags.assign(command.begin() + 1, command.end());
  }
  const strVector words = split_words(
      first_of({property("compiler_flags"), environment("OCCA_" + flags), environment(flags)}) +
      ' ' + first_of({property("compiler_linker_flags"), environment("OCCA_LDFLAGS")}));
  options.flags.insert(options.flags.end(), words.begin(), words.end());
  // OCCA's default is C++11. Reading C++17's special functions, which come with libstdc++'s
  // <cmath>, would double the time to build a small kernel.
  const auto is_standard = [](const std::string& flag) { return flag.starts_with("-std="); };
  if (options.language == kiln::Language::native &&
      std::none_of(options.flags.begin(), options.flags.end(), is_standard)) {
    options.flags.emplace_back("-D_GLIBCXX_BITS_SPECFUN_H");
  }
}

std::optional<kiln::Define> macro_text(const json& value) {
  if (value.isString()) return value.string();
  if (!value.isNumber()) return std::nullopt;
  const primitive& number = value.number();
  switch (number.kind()) {
    case primitive::Kind::float32:
      return number.to<float>();
    case primitive::Kind::float64:
      return number.to<double>();
    case primitive::Kind::int64:
    case primitive::Kind::uint64:
      return number.toString() +
             (number.to<double>() >= 0x1p63 && number.to<std::int64_t>() < 0 ? "UL" : "L");
    default:
      return number.toString();
  }
}

void add_defines(const Mode& mode, const json& props, kiln::BuildOptions& options) {
  if (options.language == kiln::Language::okl) {
    options.defines = {{"__OCCA__", 1},
                       {"OCCA_VERSION", OCCA_VERSION},
                       {"OKL_VERSION", OKL_VERSION},
                       {"OCCA_MAJOR_VERSION", OCCA_MAJOR_VERSION},
                       {"OCCA_MINOR_VERSION", OCCA_MINOR_VERSION},
                       {"OCCA_PATCH_VERSION", OCCA_PATCH_VERSION},
                       {"OKL_MODE", '"' + upper(mode.name) + '"'},
                       {"OKL_KERNEL_HASH", '"' + props["defines"].hash().getString() + '"'}};
    if (!mode.is_cpu) options.defines["OCCA_USING_GPU"] = 1;
  }
  for (const auto& [name, value] : props["defines"].object()) {
    if (const auto text = macro_text(value)) options.defines[name] = *text;
  }
}

void add_prologue(const Mode& mode, const json& props, kiln::BuildOptions& options) {
  std::string text;
  if (mode.is_cpu && options.language == kiln::Language::native && props["serial/include_std"]) {
    text =
        "#include <stdint.h>\n#include <cmath>\n#include <cstdio>\n#include <cstdlib>\n"
        "using namespace std;\n";
  }
  for (const std::string& path : strings(props["includes"])) text += "#include \"" + path + "\"\n";
  for (const std::string& line : strings(props["headers"])) text += line + '\n';
  for (const auto& [name, function] : props["functions"].object()) {
    text += fmt::format("inline {} {}{}\n", function["returns"].string(), name,
                        function["definition"].string());
  }
  if (text.empty()) return;
  options.headers[prologue_name] = text;
  options.forced_includes.emplace_back(prologue_name);
}

}  // namespace

kiln::BuildOptions build_options(const Mode& mode, const json& props) {
  kiln::BuildOptions options;
  const std::string language =
      first_of({environment("OCCA_COMPILER_LANGUAGE"), props["compiler_language"].string()});
  if (!props.get("okl/enabled", true)) {
    const bool is_c = mode.is_cpu && upper(language) == "C";
    options.language = is_c ? kiln::Language::native_c : kiln::Language::native;
  }
  options.expand_before_paste = true;
  options.is_lenient = true;
  // They were written for GPUs: under OCCA, g++ ignores them.
  if (mode.is_cpu) options.disabled_passes = {"unroll-hints"};
  options.implicit_barriers = props.get("okl/add_barriers", true);
  options.allow_missing_headers = !props.get("okl/strict_headers", true);
  options.restrict_pointers = props["okl/restrict"].string() != "disabled";
  options.include_paths = search_path("OCCA_INCLUDE_PATH");
  for (const std::string& folder : strings(props["okl/include_paths"])) {
    options.include_paths.push_back(folder);
  }
  add_compiler(mode, props, options.language == kiln::Language::native_c, options);
  add_defines(mode, props, options);
  add_prologue(mode, props, options);
  return options;
}

}  // namespace occa::detail
