#include "occa/types.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <ostream>

namespace occa {

std::string hash_t::getFullString() const { return fmt::format("{:016x}{:016x}", high_, low_); }

hash_t hash(const void* data, udim_t bytes) {
  const XXH128_hash_t digest = XXH3_128bits(data, bytes);
  return {digest.high64, digest.low64};
}

hash_t hash(const std::string& text) { return hash(text.data(), text.size()); }

std::ostream& operator<<(std::ostream& out, const exception& error) { return out << error.message; }

std::ostream& operator<<(std::ostream& out, const dim& extents) {
  return out << '[' << extents.x << ", " << extents.y << ", " << extents.z << ']';
}

std::ostream& operator<<(std::ostream& out, const hash_t& digest) {
  return out << digest.getString();
}

}  // namespace occa
