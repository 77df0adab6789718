#include "support/record.hpp"

#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln {

RecordWriter& RecordWriter::number(std::uint64_t value) {
  for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
  return *this;
}

RecordWriter& RecordWriter::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
  return *this;
}

RecordWriter& RecordWriter::texts(const std::vector<std::string>& values) {
  number(values.size());
  for (const std::string& value : values) text(value);
  return *this;
}

std::string RecordWriter::hash() const { return hash_of(bytes_); }

std::optional<RecordReader> RecordReader::open(std::string_view sealed) {
  constexpr std::size_t hash_digits = 32;
  if (sealed.size() < hash_digits) return std::nullopt;
  const std::string_view bytes = sealed.substr(0, sealed.size() - hash_digits);
  if (hash_of(bytes) != sealed.substr(bytes.size())) return std::nullopt;
  return RecordReader(bytes);
}

std::string_view RecordReader::take(std::uint64_t count) {
  require(count <= rest_.size(), "a stored record ends early");
  const std::string_view part = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return part;
}

std::uint64_t RecordReader::number() {
  std::uint64_t value = 0;
  int shift = 0;
  for (const char byte : take(8)) {
    value |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return value;
}

std::string_view RecordReader::text() { return take(number()); }

std::vector<std::string> RecordReader::texts() {
  std::vector<std::string> values;
  for (std::uint64_t left = number(); left > 0; --left) values.emplace_back(text());
  return values;
}

}  // namespace kiln
