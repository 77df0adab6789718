#pragma once
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <string>
#include <vector>

#include <occa/version.h>

namespace occa {

using dim_t = std::int64_t;
using udim_t = std::uint64_t;
using intVector = std::vector<int>;
using strVector = std::vector<std::string>;

/// What every function of the adapter throws.
class exception : public std::exception {
 public:
  explicit exception(std::string text) : message(std::move(text)) {}

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }
  [[nodiscard]] std::string toString() const { return message; }

  std::string message;
};

/// The extents of a launch.
class dim {
 public:
  dim() = default;
  dim(udim_t first) : dims(1), x(first) {}
  dim(udim_t first, udim_t second) : dims(2), x(first), y(second) {}
  dim(udim_t first, udim_t second, udim_t third) : dims(3), x(first), y(second), z(third) {}
  dim(int count, udim_t first, udim_t second, udim_t third)
      : dims(count), x(first), y(second), z(third) {}

  bool operator==(const dim& other) const {
    return dims == other.dims && x == other.x && y == other.y && z == other.z;
  }
  udim_t& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  udim_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  [[nodiscard]] bool isZero() const { return x == 0 || y == 0 || z == 0; }

  int dims = 0;
  udim_t x = 1, y = 1, z = 1;
};

/// A 128-bit digest. Its values are not those of OCCA.
class hash_t {
 public:
  hash_t() = default;
  hash_t(std::uint64_t high, std::uint64_t low) : high_(high), low_(low) {}

  [[nodiscard]] bool isInitialized() const { return high_ != 0 || low_ != 0; }
  bool operator==(const hash_t& other) const { return high_ == other.high_ && low_ == other.low_; }
  bool operator!=(const hash_t& other) const { return !(*this == other); }
  bool operator<(const hash_t& other) const {
    return high_ != other.high_ ? high_ < other.high_ : low_ < other.low_;
  }
  hash_t operator^(const hash_t& other) const { return {high_ ^ other.high_, low_ ^ other.low_}; }
  hash_t& operator^=(const hash_t& other) { return *this = *this ^ other; }

  /// The first 16 of the 32 hexadecimal digits.
  [[nodiscard]] std::string getString() const { return getFullString().substr(0, 16); }
  [[nodiscard]] std::string getFullString() const;
  operator std::string() const { return getString(); }

 private:
  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

hash_t hash(const void* data, udim_t bytes);
hash_t hash(const std::string& text);

std::ostream& operator<<(std::ostream& out, const exception& error);
std::ostream& operator<<(std::ostream& out, const dim& extents);
std::ostream& operator<<(std::ostream& out, const hash_t& digest);

}  // namespace occa
