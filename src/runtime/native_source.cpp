#include "runtime/native_source.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/record.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

/// The file that `line` includes, directly or through a define; empty if it is no `#include`.
std::string included_name(std::string_view line, const Defines& defines) {
  for (const std::string_view word : {"#", "include"}) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with(word)) return "";
    line.remove_prefix(word.size());
  }
  const std::vector<std::string> words = split(line, " \t\r");
  if (const auto macro = words.empty() ? defines.end() : defines.find(words[0]);
      macro != defines.end()) {
    line = macro->second.text();
  }
  const std::size_t open = line.find_first_of("\"<");
  if (open == std::string_view::npos) return "";
  return std::string(line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1));
}

std::string line_directive(std::size_t line, std::string_view file) {
  std::string name;
  for (const char letter : file) {
    if (letter == '"' || letter == '\\') name += '\\';
    name += letter == '\n' ? ' ' : letter;
  }
  return fmt::format("#line {} \"{}\"\n", line, name);
}

/// `folders`, and then those that `-I` names among the flags.
std::vector<std::string> with_flagged_folders(std::vector<std::string> folders,
                                              const std::vector<std::string>& flags) {
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (!flags[i].starts_with("-I")) continue;
    folders.push_back(flags[i] == "-I" && i + 1 < flags.size() ? flags[i + 1] : flags[i].substr(2));
  }
  return folders;
}

class NativeExpander {
 public:
  NativeExpander(const BuildOptions& options, const std::vector<std::string>& folders)
      : options_(options), folders_(with_flagged_folders(folders, options.flags)) {}

  /// Appends `text`, with each header held in memory in the place of its `#include`.
  void append(std::string_view name, std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    output_ += line_directive(1, name);
    contents_.text(text);
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      const std::string included = included_name(line, options_.defines);
      const auto header = options_.headers.find(included);
      if (header == options_.headers.end()) {
        output_.append(line).push_back('\n');
        note_file(included, folders_.front());
        continue;
      }
      if (open_headers_.insert(included).second) {
        const bool once = header->second.find("#pragma once") != std::string::npos;
        const std::string guard = "KILN_ONCE_" + hash_of(included);
        if (once) output_ += fmt::format("#ifndef {0}\n#define {0}\n", guard);
        append(included, header->second);
        if (once) output_ += "#endif\n";
        open_headers_.erase(included);
      }
      output_ += line_directive(number + 1, name);
      require(output_.size() < max_bytes, "'{}' grows past 256 MiB with its headers", name);
    }
  }

  [[nodiscard]] const std::string& output() const { return output_; }
  [[nodiscard]] std::string fingerprint() const { return contents_.hash(); }

 private:
  static constexpr std::size_t max_bytes = 1 << 28;

  void note_file(const std::string& name, const std::string& beside) {
    if (name.empty()) return;
    note_path(std::filesystem::path(beside) / name);
    for (const std::string& folder : folders_) note_path(std::filesystem::path(folder) / name);
  }

  void note_path(const std::filesystem::path& path) {
    std::error_code error;
    const std::string real = std::filesystem::canonical(path, error);
    if (error || !is_regular_file(real) || !noted_.insert(real).second) return;
    const std::string text = try_read_file(real).value_or("");
    contents_.text(text);
    for (const std::string& line : split(text, "\n")) {
      note_file(included_name(line, options_.defines), path.parent_path());
    }
  }

  const BuildOptions& options_;
  std::vector<std::string> folders_;
  std::string output_;
  RecordWriter contents_;
  std::set<std::string> noted_;
  std::set<std::string> open_headers_;
};

}  // namespace

ExpandedSource expand_native(const Source& source, const BuildOptions& options) {
  ExpandedSource expanded{source.name};
  std::vector<std::string>& folders = expanded.native_include_paths;
  folders = options.include_paths;
  folders.insert(folders.begin(), parent_folder(source.name));
  if (!options.forced_includes.empty()) folders.emplace_back(".");

  std::string prologue;
  for (const auto& [name, value] : options.defines) {
    prologue += fmt::format("#define {} {}\n", name, join(split(value.text(), "\r\n"), " "));
  }
  for (const std::string& file : options.forced_includes) {
    prologue += fmt::format("#include \"{}\"\n", file);
  }
  NativeExpander expander(options, folders);
  expander.append("<options>", prologue);
  expander.append(source.name, source.text);
  expanded.native_text = expander.output();
  expanded.fingerprint = expander.fingerprint();
  return expanded;
}

}  // namespace kiln::detail
