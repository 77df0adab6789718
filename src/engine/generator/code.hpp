#pragma once
#include <fmt/core.h>

#include <string>

namespace kiln::engine {

/// Indented C text.
class Code {
 public:
  explicit Code(int depth = 0) : depth_(depth) {}

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    append(text, fmt::make_format_args(args...), "\n");
  }

  /// A line that starts a block.
  template <class... Args>
  void open(fmt::format_string<Args...> text, Args&&... args) {
    append(text, fmt::make_format_args(args...), " {\n");
    ++depth_;
  }

  void close() {
    --depth_;
    line("}}");
  }

  [[nodiscard]] const std::string& text() const noexcept { return text_; }

 private:
  void append(fmt::string_view text, fmt::format_args args, const char* end) {
    text_.append(std::size_t{2} * depth_, ' ').append(fmt::vformat(text, args)).append(end);
  }

  std::string text_;
  int depth_;
};

}  // namespace kiln::engine
