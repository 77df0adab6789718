#pragma once
#include <functional>
#include <string>
#include <vector>

#include "patterns/plan.hpp"
#include "patterns/reducers.hpp"
#include "patterns/rewriter.hpp"

namespace kiln::patterns {

/// Turns a team's body into the OKL statements that each of a group's threads runs. They can name
/// `kiln_thread`, the thread's number, and `kiln_slots_N`, a @shared array with an entry for each.
///
/// Nested patterns become loops, collectives and barriers. The OKL compiler splits the body where
/// threads meet at those, so a CPU can run a team of any size. For that, all the threads must make
/// the same trips of a loop in which they meet. With `votes` they are made to: each trip starts
/// with a vote on whether any of them is still going.
class TeamTranslator {
 public:
  TeamTranslator(Rewriter& rewriter, const Shape& shape, bool votes)
      : rewriter_(rewriter), origin_(rewriter.origin()), shape_(shape), votes_(votes) {}

  /// The statements of a lambda, as a block.
  [[nodiscard]] std::string lambda_body(Tokens tokens);

  /// The type of each array of slots that the code so far needs.
  [[nodiscard]] const std::vector<std::string>& slot_types() const { return slot_types_; }

 private:
  /// Those who share a nested range: `count` of the group's threads, `gap` apart from `first` on.
  struct Sharers {
    std::string me;
    int count = 1;
    std::string first = "0";
    int gap = 1;
    bool are_lanes = false;  ///< Whether they are the lanes of one thread.
    bool allow_simd = true;
  };

  /// A nested loop, with the names that its code gives to its bounds.
  struct Loop {
    Sharers sharers;
    Lambda lambda;
    std::string index_type;
    std::string id;
    std::string bounds;  ///< Declares `kiln_from_ID` and `kiln_to_ID`.
  };

  /// A jump that may end an `if`, and the statement that stands for it.
  using Exits = std::map<std::string, std::string>;

  // team_statements.cpp. Those that take `at` move it past what they translate.
  std::string statements(Tokens tokens, const Exits& exits = {});
  std::string statement(Tokens tokens, std::size_t& at);
  std::string substatement(Tokens tokens, std::size_t& at);
  std::string simple_statement(Tokens tokens, std::size_t& at);
  std::string loop_with_votes(Tokens header, Tokens body, bool tests_first);
  std::string voting(const std::string& going, const std::string& condition,
                     const std::string& body, const std::string& step);
  std::string barrier(std::string_view kind);

  // team_patterns.cpp
  std::string pattern(const Token& name, const std::vector<Tokens>& arguments,
                      const std::string& result);
  Sharers sharers_of(Tokens range);
  Lambda lambda_of(Tokens text, std::size_t parameters);
  std::string among_lanes(const Sharers& sharers, const std::string& code);
  std::string iteration(const Loop& loop, const std::string& before, const std::string& after);
  [[nodiscard]] bool takes_simd(const Loop& loop) const;
  std::string trips(const Loop& loop, const std::string& count, const std::string& index,
                    const std::string& body, bool meets);
  std::string strided(const Loop& loop, const std::string& before, const std::string& after);
  std::string reduce(const Loop& loop, const Reducer& reducer, const std::string& result);
  std::string scan(const Loop& loop, const Reducer& reducer, const std::string& result);
  std::string slots_of(const std::string& type);
  std::string gather(const Sharers& sharers, const Reducer& reducer, const std::string& value,
                     const std::string& prefix);
  std::string single(const std::vector<Tokens>& arguments);

  Rewriter& rewriter_;
  const Origin& origin_;
  const Shape& shape_;
  bool votes_;
  std::vector<std::string> slot_types_;
  int ids_ = 0;
  int meetings_ = 0;  // Counts the barriers and collectives so far.
  std::string exit_;  // The label at the end of the lambda at hand.
  bool has_exit_ = false;
};

}  // namespace kiln::patterns
