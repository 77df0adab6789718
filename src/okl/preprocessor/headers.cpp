#include "okl/preprocessor/headers.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "kiln/error.hpp"
#include "support/files.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view c_headers =
    " assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal"
    " stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string tgmath"
    " threads time uchar wchar wctype ";
constexpr std::string_view cxx_headers =
    " algorithm array atomic bit complex functional iomanip iostream limits map memory numbers"
    " numeric set sstream string tuple type_traits utility vector ";

bool is_listed(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::optional<Header> in_memory(const std::string& name, const PreprocessorOptions& options) {
  for (const SourceText& header : options.headers) {
    if (header.name == name) return Header{name, "memory " + name, &header};
  }
  return std::nullopt;
}

/// Takes regular files alone: a pipe or a device could block or never end.
std::optional<Header> on_disk(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Header{path, fmt::format("{} {}", status.st_dev, status.st_ino)};
}

}  // namespace

std::string HeaderName::spelling() const { return is_quoted ? '"' + name + '"' : '<' + name + '>'; }

bool HeaderName::is_standard() const {
  const std::string_view text = name;
  if (text.ends_with(".h")) return is_listed(c_headers, text.substr(0, text.size() - 2));
  return (text.starts_with('c') && is_listed(c_headers, text.substr(1))) ||
         is_listed(cxx_headers, text);
}

HeaderName parse_header_name(std::span<const Token> tokens, Place directive,
                             const SourceMap& sources) {
  HeaderName header{.place = tokens.empty() ? directive : tokens.front().place};
  if (tokens.size() == 1 && tokens[0].kind == TokenKind::string && tokens[0].text[0] == '"') {
    header.name = tokens[0].text.substr(1, tokens[0].text.size() - 2);
  } else if (tokens.size() > 2 && tokens.front().is("<") && tokens.back().is(">")) {
    header.is_quoted = false;
    for (const Token& token : tokens.subspan(1, tokens.size() - 2)) {
      if (token.follows_space && !header.name.empty()) header.name += ' ';
      header.name += token.text;
    }
  }
  if (header.name.empty() || header.name.find('\0') != std::string::npos) {
    sources.fail(header.place, "expected \"file\" or <file>");
  }
  return header;
}

std::optional<Header> find_header(const HeaderName& header, std::string_view includer,
                                  const PreprocessorOptions& options, bool& looked_on_disk) {
  namespace fs = std::filesystem;
  if (auto found = in_memory(header.name, options)) return found;
  if (header.is_quoted) {
    const fs::path beside = fs::path(includer).parent_path() / header.name;
    if (auto found = in_memory(beside.lexically_normal(), options)) return found;
    looked_on_disk = true;
    if (auto found = on_disk(beside)) return found;
  } else if (header.is_standard()) {
    return std::nullopt;
  }
  looked_on_disk = true;
  for (const std::string& folder : options.include_paths) {
    if (auto found = on_disk(fs::path(folder) / header.name)) return found;
  }
  return header.is_quoted || header.name.starts_with('/') ? on_disk(header.name) : std::nullopt;
}

const SourceMap::File& load_header(const Header& header, Place included_from, SourceMap& sources) {
  if (header.in_memory != nullptr) {
    return sources.add_file(header.path, header.in_memory->text, included_from);
  }
  std::error_code error;
  if (const auto size = std::filesystem::file_size(header.path, error); !error) {
    sources.require_room(size, header.path, included_from);
  }
  std::string text;
  try {
    text = read_file(header.path);
  } catch (const Error& failure) {
    sources.fail(included_from, "{}", failure.what());
  }
  return sources.add_file(header.path, text, included_from);
}

}  // namespace kiln::okl
