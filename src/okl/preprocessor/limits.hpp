#pragma once
#include <cstddef>

#include "okl/source.hpp"
#include "okl/token.hpp"

namespace kiln::okl {

/// How deep includes, macro calls in arguments, and the brackets of an `#if` may each nest.
inline constexpr int max_preprocessor_depth = 200;
inline constexpr std::size_t max_inclusions = 50'000;

/// Counts the tokens that the preprocessor makes or moves, so that a macro that grows
/// exponentially is refused within a second, before memory runs out.
class TokenBudget {
 public:
  static constexpr std::size_t limit = 8'000'000;

  explicit TokenBudget(const SourceMap& sources) : sources_(&sources) {}

  void spend(std::size_t tokens, Place place) {
    spent_ += tokens;
    if (spent_ > limit) sources_->fail(place, "preprocessing passes the limit of {} tokens", limit);
  }

  /// A long token counts as several.
  void spend(const Token& token) { spend(1 + token.text.size() / 16, token.place); }

 private:
  const SourceMap* sources_;
  std::size_t spent_ = 0;
};

}  // namespace kiln::okl
