#include "io/gmsh/scanner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string result(text.substr(0, longest));
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > longest ? result + "..." : result;
}

void Scanner::start_binary_file(int size_bytes) {
  size_bytes_ = size_bytes;
  start_data();
  const int one = integer("the byte-order mark");
  swap_bytes_ = one == 1 << 24;
  if (one != 1 && !swap_bytes_) fail("the binary file's byte-order mark is corrupt");
}

void Scanner::start_data() {
  if (!is_binary_file()) return;
  const std::size_t line_end = content_.find('\n', next_);
  if (line_end == std::string_view::npos) fail_at_end("binary data");
  next_ = line_end + 1;
  binary_ = true;
}

std::string_view Scanner::next_section() {
  while (next_ < content_.size()) {
    const std::string_view line = rest_of_line();
    if (line.size() > 1 && line[0] == '$') {
      next_ = last_ + line.size();
      return section_ = line.substr(1);
    }
    ++next_;
  }
  return {};
}

bool Scanner::ends_section(std::string_view line) const {
  return equal_but_for_case(line.substr(0, 4), "$End") &&
         equal_but_for_case(line.substr(4), section_);
}

void Scanner::end_section() {
  binary_ = false;
  const std::string end = fmt::format("$End{}", printable(section_));
  const std::string_view found = word(end);
  if (!ends_section(found)) fail_expecting(end + " (is the section's count right?)", found);
}

void Scanner::skip_section() {
  for (; next_ < content_.size(); ++next_) {
    if (ends_section(rest_of_line())) return;
  }
  fail_at_end(fmt::format("$End{}", printable(section_)));
}

template <class Value>
Value Scanner::read(std::string_view what) {
  if (binary_) {
    std::array<char, sizeof(Value)> bytes{};
    if (content_.size() - next_ < bytes.size()) fail_at_end(what);
    last_ = next_;
    next_ += content_.copy(bytes.data(), bytes.size(), next_);
    if (swap_bytes_) std::reverse(bytes.begin(), bytes.end());
    return std::bit_cast<Value>(bytes);
  }
  const std::string_view text = word(what);
  const char* const end = text.data() + text.size();
  Value value{};
  const auto [stop, error] = std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), end, value);
  if (error != std::errc() || stop != end) {
    if (next_ == content_.size() && text[0] != '$') fail_at_end(what);
    fail_expecting(what, text);
  }
  return value;
}

int Scanner::integer(std::string_view what) { return read<std::int32_t>(what); }

std::int64_t Scanner::signed_size(std::string_view what) {
  return binary_ && size_bytes_ == 4 ? read<std::uint32_t>(what) : read<std::int64_t>(what);
}

std::int64_t Scanner::size(std::string_view what) {
  const std::int64_t value = signed_size(what);
  if (value < 0) fail_expecting(what, std::to_string(value));
  return value;
}

std::string_view Scanner::native_sizes(std::size_t count) {
  if (!binary_ || swap_bytes_ || size_bytes_ != 8 || count > (content_.size() - next_) / 8)
    return {};
  last_ = next_;
  next_ += 8 * count;
  return content_.substr(last_, 8 * count);
}

double Scanner::real(std::string_view what) { return read<double>(what); }

double Scanner::finite_real(std::string_view what) {
  const double value = real(what);
  if (!std::isfinite(value)) fail_expecting(what, fmt::format("{}", value));
  return value;
}

std::string_view Scanner::word(std::string_view what) {
  while (next_ < content_.size() && is_space(content_[next_])) ++next_;
  if (next_ >= content_.size()) fail_at_end(what);
  last_ = next_;
  while (next_ < content_.size() && !is_space(content_[next_])) ++next_;
  return content_.substr(last_, next_ - last_);
}

bool Scanner::accept(std::string_view expected) {
  const bool is_next = equal_but_for_case(word("a value"), expected);
  if (!is_next) next_ = last_;
  return is_next;
}

std::string_view Scanner::rest_of_line() {
  while (next_ < content_.size() && (content_[next_] == ' ' || content_[next_] == '\t')) ++next_;
  last_ = next_;
  while (next_ < content_.size() && !is_line_end(content_[next_])) ++next_;
  std::string_view line = content_.substr(last_, next_ - last_);
  while (!line.empty() && is_space(line.back())) line.remove_suffix(1);
  return line;
}

std::size_t Scanner::checked_count(std::int64_t count, int values, std::string_view items) {
  // A value takes at least a digit and a space, or four bytes.
  const std::size_t rest = content_.size() - next_;
  if (count < 0) fail(fmt::format("the number of {} is negative: {}", items, count));
  if (static_cast<std::size_t>(count) > rest / 2 / values) {
    fail(
        fmt::format("the file declares {} {}, but its remaining {} bytes cannot hold them; it is "
                    "cut short or corrupt",
                    count, items, rest));
  }
  return count;
}

void Scanner::fail(std::string_view message) const {
  if (is_binary_file()) {
    kiln::fail(ErrorKind::invalid_argument, "{}: at byte {}: {}", path_, last_, message);
  }
  const auto line = 1 + std::count(content_.begin(), content_.begin() + last_, '\n');
  kiln::fail(ErrorKind::invalid_argument, "{}:{}: {}", path_, line, message);
}

void Scanner::fail_at_end(std::string_view what) {
  last_ = content_.size();
  fail(fmt::format("the file is cut short: it ends inside ${}, where {} should follow",
                   printable(section_), what));
}

void Scanner::fail_expecting(std::string_view what, std::string_view found) const {
  fail(fmt::format("expected {}, but found '{}'", what, printable(found)));
}

}  // namespace kiln::meshing
