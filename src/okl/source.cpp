#include "okl/source.hpp"

#include <algorithm>

#include "kiln/error.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_source_bytes = std::size_t{64} << 20;
constexpr std::size_t max_notes = 8;
constexpr std::size_t excerpt_reach = 100;  // Bytes of a long line shown on each side of the caret.

std::size_t line_break_length(std::string_view text, std::size_t at) {
  if (at >= text.size()) return 0;
  if (text[at] == '\r') return at + 1 < text.size() && text[at + 1] == '\n' ? 2 : 1;
  return text[at] == '\n' ? 1 : 0;
}

/// Translation phases 1 and 2. Like gcc, it lets blanks stand between a backslash and a line end.
void normalise(std::string_view raw, SourceMap::File& file) {
  if (raw.starts_with("\xEF\xBB\xBF")) raw.remove_prefix(3);
  file.text.reserve(raw.size());
  file.line_starts.push_back(0);
  std::size_t copied = 0;
  for (std::size_t at = 0; at < raw.size();) {
    const char c = raw[at];
    if (c != '\n' && c != '\r' && c != '\\') {
      ++at;
      continue;
    }
    const std::size_t end = c == '\\' ? raw.find_first_not_of(" \t", at + 1) : at;
    const std::size_t length = line_break_length(raw, end);
    if (length == 0) {
      ++at;
      continue;
    }
    file.text.append(raw.substr(copied, at - copied));
    if (c != '\\') file.text += '\n';
    file.line_starts.push_back(static_cast<std::uint32_t>(file.text.size()));
    copied = at = end + length;
  }
  file.text.append(raw.substr(copied));
}

std::uint32_t physical_line(const SourceMap::File& file, std::uint32_t offset) {
  const auto& starts = file.line_starts;
  return std::upper_bound(starts.begin(), starts.end(), offset - file.first) - starts.begin();
}

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// `line`, and below it a caret under the byte `column`.
std::string excerpt(std::string_view line, std::size_t column) {
  std::size_t first = column > excerpt_reach ? column - excerpt_reach : 0;
  std::size_t last = std::min(line.size(), column + excerpt_reach);
  while (first < column && continues_character(line[first])) ++first;
  while (last > column && last < line.size() && continues_character(line[last])) --last;
  std::string shown = first > 0 ? "  ..." : "  ";
  std::string caret(shown.size(), ' ');
  for (std::size_t at = first; at < last; ++at) {
    const char c = line[at];
    shown += c != '\t' && static_cast<unsigned char>(c) < ' ' ? '?' : c;
    if (at < column && !continues_character(c)) caret += c == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}{}\n{}^", shown, last < line.size() ? "..." : "", caret);
}

}  // namespace

std::size_t SourceMap::next_offset() const {
  return files_.empty() ? 1 : files_.back().first + files_.back().text.size() + 1;
}

void SourceMap::require_room(std::size_t bytes, std::string_view name, Place place) const {
  if (next_offset() + bytes > max_source_bytes) {
    fail(place, "with '{}' the source passes the limit of {} MiB", name, max_source_bytes >> 20);
  }
}

const SourceMap::File& SourceMap::add_file(std::string name, std::string_view text,
                                           Place included_from) {
  require_room(text.size(), name, included_from);
  const std::size_t first = next_offset();
  File& file = files_.emplace_back(File{.name = std::move(name),
                                        .first = static_cast<std::uint32_t>(first),
                                        .included_from = included_from});
  renumberings_.emplace_back();
  normalise(text, file);
  return file;
}

std::uint32_t SourceMap::add_expansion(std::string_view macro, Place call) {
  const std::uint32_t outermost =
      call.expansion == 0 ? call.offset : expansions_[call.expansion - 1].outermost_call;
  expansions_.push_back({macro, call, outermost});
  return static_cast<std::uint32_t>(expansions_.size());
}

void SourceMap::renumber(Place directive, std::uint32_t line, std::string_view file) {
  const std::size_t index = file_index(directive.offset);
  renumberings_[index].push_back({physical_line(files_[index], directive.offset) + 1, line, file});
}

std::string_view SourceMap::keep(std::string text) { return kept_.emplace_back(std::move(text)); }

std::size_t SourceMap::file_index(std::uint32_t offset) const {
  const auto after = std::partition_point(files_.begin(), files_.end(),
                                          [&](const File& file) { return file.first <= offset; });
  return after - files_.begin() - 1;
}

Location SourceMap::locate_spelling(std::uint32_t offset) const {
  const std::size_t index = file_index(offset);
  const File& file = files_[index];
  const std::uint32_t line = physical_line(file, offset);
  const std::uint32_t column = offset - file.first - file.line_starts[line - 1] + 1;
  const auto& changes = renumberings_[index];
  const auto after = std::partition_point(changes.begin(), changes.end(), [&](const auto& change) {
    return change.physical_line <= line;
  });
  if (after == changes.begin()) return {file.name, line, column};
  const Renumbering& change = after[-1];
  return {change.file, change.line + line - change.physical_line, column};
}

Location SourceMap::locate(Place place) const {
  if (place.expansion != 0) place = {expansions_[place.expansion - 1].outermost_call};
  return place ? locate_spelling(place.offset) : Location{};
}

std::string SourceMap::name(Place place) const {
  const Location where = locate(place);
  return place ? fmt::format("{}:{}:{}", where.file, where.line, where.column) : "";
}

std::string SourceMap::quote(std::uint32_t offset, std::string_view severity,
                             std::string_view message) const {
  const File& file = files_[file_index(offset)];
  const std::uint32_t line = physical_line(file, offset);
  const std::size_t first = file.line_starts[line - 1];
  const std::size_t end =
      line < file.line_starts.size() ? file.line_starts[line] : file.text.size();
  std::string_view text = std::string_view(file.text).substr(first, end - first);
  if (text.ends_with('\n')) text.remove_suffix(1);
  return fmt::format("{}: {}: {}\n{}", name({offset}), severity, message,
                     excerpt(text, offset - file.first - first));
}

std::string SourceMap::describe(Place place, std::string_view severity,
                                std::string_view message) const {
  if (!place) return fmt::format("{}: {}", severity, message);
  std::vector<Place> inside_macros;
  for (; place.expansion != 0; place = expansions_[place.expansion - 1].call) {
    if (inside_macros.size() < max_notes) inside_macros.push_back(place);
  }
  std::string text = quote(place.offset, severity, message);
  for (auto inside = inside_macros.rbegin(); inside != inside_macros.rend(); ++inside) {
    const std::string_view macro = expansions_[inside->expansion - 1].macro;
    text += '\n' + quote(inside->offset, "note", fmt::format("expanded from macro '{}'", macro));
  }
  for (std::size_t notes = 0; notes < max_notes; ++notes) {
    place = files_[file_index(place.offset)].included_from;
    if (!place) break;
    text += fmt::format("\n{}: note: included from here", name(place));
  }
  return text;
}

void SourceMap::throw_at(Place place, fmt::string_view message, fmt::format_args args) const {
  throw Error(ErrorKind::compilation, describe(place, "error", fmt::vformat(message, args)));
}

}  // namespace kiln::okl
