#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// Packs values into bytes. Numbers take eight bytes, least significant first, and texts follow
/// their length, so that different sequences never give the same bytes.
class RecordWriter {
 public:
  RecordWriter& number(std::uint64_t value);
  RecordWriter& text(std::string_view value);
  RecordWriter& texts(const std::vector<std::string>& values);

  [[nodiscard]] std::string hash() const;
  /// The bytes, followed by their hash.
  [[nodiscard]] std::string sealed() const { return bytes_ + hash(); }

 private:
  std::string bytes_;
};

/// Reads what a `RecordWriter` sealed, in the same order. Reading past the end throws.
class RecordReader {
 public:
  /// Gives nothing if the bytes were cut or changed. They must outlive the reader.
  [[nodiscard]] static std::optional<RecordReader> open(std::string_view sealed);

  std::uint64_t number();
  std::string_view text();
  std::vector<std::string> texts();

 private:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}
  std::string_view take(std::uint64_t count);
  std::string_view rest_;
};

}  // namespace kiln
