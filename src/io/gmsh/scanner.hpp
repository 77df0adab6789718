#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::meshing {

/// Reads the values of an MSH file in turn, as text or binary. Each takes a phrase for what is
/// expected, and errors give the line, or in a binary file the byte.
class Scanner {
 public:
  Scanner(std::string_view path, std::string_view content) : path_(path), content_(content) {}

  /// Reads the integer that marks a binary file's byte order. `size_bytes` is its size_t's width.
  void start_binary_file(int size_bytes);
  [[nodiscard]] bool is_binary_file() const { return size_bytes_ > 0; }

  /// In a binary file, moves past the end of this line and reads binary until `end_section`.
  void start_data();

  /// Whether values are being read as binary.
  [[nodiscard]] bool is_in_binary() const { return binary_; }

  /// Moves past the next line that starts with '$' and returns its name, or "" at the file's end.
  std::string_view next_section();
  /// Expects the line that ends the current section.
  void end_section();
  void skip_section();

  int integer(std::string_view what);
  /// A size_t of the file.
  std::int64_t size(std::string_view what);
  /// The bytes of the next `count` of them, if they are all there as this machine stores them.
  std::string_view native_sizes(std::size_t count);
  /// A size_t, as a number that may be negative.
  std::int64_t signed_size(std::string_view what);
  double real(std::string_view what);
  /// The same, but a value that is infinite or NaN is an error.
  double finite_real(std::string_view what);
  std::string_view word(std::string_view what);
  std::string_view rest_of_line();
  /// Moves past the next word if it is `expected`, in any letter case.
  bool accept(std::string_view expected);

  /// Returns `count`, if the rest of the file can hold that many `items` of `values` values each.
  std::size_t checked_count(std::int64_t count, int values, std::string_view items);

  /// Throws for the place of the last value read.
  [[noreturn]] void fail(std::string_view message) const;

 private:
  template <class Value>
  Value read(std::string_view what);
  [[noreturn]] void fail_at_end(std::string_view what);
  [[noreturn]] void fail_expecting(std::string_view what, std::string_view found) const;
  [[nodiscard]] bool ends_section(std::string_view line) const;

  std::string_view path_;
  std::string_view content_;
  std::string_view section_;
  std::size_t next_ = 0;
  std::size_t last_ = 0;
  int size_bytes_ = 0;
  bool binary_ = false;
  bool swap_bytes_ = false;
};

/// `text` made safe and short for a message.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace kiln::meshing
