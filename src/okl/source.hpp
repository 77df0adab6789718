#pragma once
#include <fmt/core.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::okl {

/// A position in the text of one `SourceMap`. The default value is nowhere.
struct Place {
  std::uint32_t offset = 0;     ///< Where it is spelled, counted through all files.
  std::uint32_t expansion = 0;  ///< The macro expansion that produced it, or 0.

  [[nodiscard]] explicit operator bool() const noexcept { return offset != 0; }
};

/// A place as people and `#line` name it. Lines and columns count from 1; line 0 is nowhere.
struct Location {
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

/// Owns the text of every file of one translation, and turns places into messages.
class SourceMap {
 public:
  struct File {
    std::string name;
    std::string text;         ///< Without byte-order mark or spliced line ends; lines end in LF.
    std::uint32_t first = 0;  ///< The offset of `text[0]`.
    Place included_from;
    std::vector<std::uint32_t> line_starts;  ///< Where each line of the file begins in `text`.
  };

  /// The reference, and views of the file's text, stay valid as long as the map.
  const File& add_file(std::string name, std::string_view text, Place included_from = {});

  /// Fails at `place` if a further file of this size would pass the limit on all source text.
  void require_room(std::size_t bytes, std::string_view name, Place place) const;

  /// Records a use of `macro` at `call`, and returns the value for `Place::expansion`.
  std::uint32_t add_expansion(std::string_view macro, Place call);

  /// Applies `#line`: the line after `directive` is line `line` of `file`.
  void renumber(Place directive, std::uint32_t line, std::string_view file);

  /// Keeps `text` for as long as the map lives.
  std::string_view keep(std::string text);

  /// Where the user wrote it: for text from a macro's body, the outermost use of a macro.
  [[nodiscard]] Location locate(Place place) const;

  /// "file:line:column", or "" for nowhere.
  [[nodiscard]] std::string name(Place place) const;

  /// "file:line:column: severity: message", the line with a caret under the place, and notes on
  /// the macros and includes that led there. It does not end in a line break.
  [[nodiscard]] std::string describe(Place place, std::string_view severity,
                                     std::string_view message) const;

  /// Throws `Error(ErrorKind::compilation)` with the description of an error at `place`.
  template <class... Args>
  [[noreturn]] void fail(Place place, fmt::format_string<Args...> message, Args&&... args) const {
    throw_at(place, message, fmt::make_format_args(args...));
  }

 private:
  struct Expansion {
    std::string_view macro;
    Place call;
    std::uint32_t outermost_call = 0;
  };
  struct Renumbering {
    std::uint32_t physical_line = 0;
    std::uint32_t line = 0;
    std::string_view file;
  };

  [[noreturn]] void throw_at(Place place, fmt::string_view message, fmt::format_args args) const;
  [[nodiscard]] std::size_t next_offset() const;
  [[nodiscard]] std::size_t file_index(std::uint32_t offset) const;
  [[nodiscard]] Location locate_spelling(std::uint32_t offset) const;
  [[nodiscard]] std::string quote(std::uint32_t offset, std::string_view severity,
                                  std::string_view message) const;

  std::deque<File> files_;
  std::vector<std::vector<Renumbering>> renumberings_;  // One list for each file.
  std::vector<Expansion> expansions_;
  std::deque<std::string> kept_;
};

}  // namespace kiln::okl
