#pragma once
#include <string>
#include <string_view>

namespace kiln {

/// The 128-bit XXH3 hash of `bytes`, as 32 hexadecimal digits.
[[nodiscard]] std::string hash_of(std::string_view bytes);

}  // namespace kiln
