// Nested patterns become loops over the threads that share them, and OKL's collectives and
// barriers. The OKL compiler then splits the body at those, so a CPU can run a team of any size.
#include "patterns/teams.hpp"

#include <algorithm>

#include "patterns/reducers.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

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

bool is_pattern(const Token& token) {
  return token.is_any({"parallel_for", "parallel_reduce", "parallel_scan"}) ||
         (token.is("single") && token.scope == "kiln");
}

bool starts_pattern(Tokens tokens, std::size_t at) {
  return token_at(tokens, at + 1).is("(") &&
         (is_pattern(tokens[at]) ||
          (tokens[at].is("single") && token_at(tokens, at + 2).is_any({"PerTeam", "PerThread"})));
}

class Translator {
 public:
  Translator(Rewriter& rewriter, const Shape& shape)
      : rewriter_(rewriter), origin_(rewriter.origin()), shape_(shape) {}

  /// The statements of a lambda, as a block.
  std::string lambda_body(Tokens tokens) {
    const std::string label = fmt::format("kiln_end_{}", ++ids_);
    const std::string outer = std::exchange(exit_, label);
    const bool had_exit = std::exchange(has_exit_, false);
    std::string text = "{" + until_return(tokens) + "}";
    if (has_exit_) text = fmt::format("{{{} {}:;}}", text, label);
    exit_ = outer;
    has_exit_ = had_exit;
    return text;
  }

  std::vector<std::string> slot_types;

 private:
  /// Makes `if (c) return; rest` into `if (!c) { rest }`, so that barriers may follow.
  std::string until_return(Tokens tokens) {
    std::string text;
    std::size_t open = 0;
    for (std::size_t at = 0; at < tokens.size();) {
      const std::size_t first = tokens[at].is("if") ? after_brackets(tokens, at + 1) : at;
      const std::size_t braces = token_at(tokens, first).is("{") ? 1 : 0;
      const std::size_t end = first + 2 + 2 * braces;
      if (first == at || !token_at(tokens, first + braces).is("return") ||
          !token_at(tokens, first + braces + 1).is(";") || token_at(tokens, end).is("else") ||
          (braces == 1 && !token_at(tokens, end - 1).is("}"))) {
        text += statement(tokens, at);
        continue;
      }
      text += fmt::format("{}if (!({})) {{", origin_.directive(),
                          rewriter_.rewrite(inside(tokens, at + 1)));
      ++open;
      at = end;
    }
    return text + std::string(open, '}');
  }

  std::string statement(Tokens tokens, std::size_t& at) {
    const Token& first = token_at(tokens, at);
    const std::size_t start = at;
    const auto taken = [&] {
      return origin_.directive() + rewriter_.rewrite(tokens.subspan(start, at - start));
    };
    if (first.is("{")) {
      const Tokens block = inside(tokens, at);
      at = after_brackets(tokens, at);
      std::string text = "{";
      for (std::size_t i = 0; i < block.size();) text += statement(block, i);
      return text + "}";
    }
    if (first.is_any({"if", "for", "while", "switch"})) {
      at = after_brackets(tokens, at + (token_at(tokens, at + 1).is("constexpr") ? 2 : 1));
      std::string text = taken();
      text += substatement(tokens, at);
      if (first.is("if") && token_at(tokens, at).is("else"))
        text += " else " + substatement(tokens, ++at);
      return text;
    }
    if (first.is("do")) {
      const std::string text = "do " + substatement(tokens, ++at);
      return text + simple_statement(tokens, at);
    }
    if (first.is_any({"case", "default"})) {
      at = std::min(find_outside(tokens, ":", at) + 1, tokens.size());
      return taken();
    }
    return simple_statement(tokens, at);
  }

  std::string substatement(Tokens tokens, std::size_t& at) {
    return token_at(tokens, at).is("{") ? statement(tokens, at) : "{" + statement(tokens, at) + "}";
  }

  /// A nested pattern runs before the statement that holds it, and its result takes its place.
  std::string simple_statement(Tokens tokens, std::size_t& at) {
    const Tokens own = tokens.subspan(at, find_outside(tokens, ";", at) - at);
    at += own.size() + 1;
    if (own.size() == 1 && own[0].is("return")) {
      has_exit_ = true;
      return fmt::format("{}goto {};", origin_.directive(), exit_);
    }
    if (own.size() == 5 && own[0].is(rewriter_.team()) && own[2].is("barrier")) {
      return shape_.block == 1 ? "" : barrier("");
    }
    std::string before;
    std::vector<Token> rest;
    for (std::size_t i = 0; i < own.size();) {
      if (!starts_pattern(own, i)) {
        rest.push_back(own[i++]);
        continue;
      }
      if (holds_any(rest, {"?", "&&", "||"}) || find_outside(rest, ",") < rest.size()) {
        origin_.refuse("give this nested pattern a statement of its own", own);
      }
      const std::string result = fmt::format("kiln_result_{}", ++ids_);
      before += origin_.directive() + pattern(own[i], split_list(inside(own, i + 1)), result);
      if (own[i].is_any({"parallel_reduce", "parallel_scan"}))
        rest.push_back({result, "", true, true});
      i = after_brackets(own, i + 1);
    }
    if (!before.empty() && rest.size() <= 1) return before;
    return before + origin_.directive() + rewriter_.rewrite(rest) + ";";
  }

  std::string barrier(std::string_view kind) {
    ++meetings_;
    return fmt::format("{}@barrier{};", origin_.directive(), kind);
  }

  /// A thread's lanes act as one between their loops, so they meet before and after each.
  std::string among_lanes(const Sharers& sharers, const std::string& code) {
    if (!sharers.are_lanes || sharers.count == 1) return code;
    return barrier("(\"warp\")") + code + barrier("(\"warp\")");
  }

  Sharers sharers_of(Tokens range) {
    const int lanes = shape_.vector_length;
    const Token& kind = token_at(range, 0);
    if (kind.is_any({"ThreadVectorRange", "PerThread"})) {
      return {fmt::format("(kiln_thread % {})", lanes), lanes,
              fmt::format("(kiln_thread / {0} * {0})", lanes), 1, true};
    }
    if (kind.is_any({"TeamVectorRange", "PerTeam"})) return {"kiln_thread", shape_.block};
    if (!kind.is("TeamThreadRange"))
      origin_.refuse("write a nested pattern's range in place", range);
    return {.me = fmt::format("(kiln_thread / {})", lanes),
            .count = shape_.block / lanes,
            .gap = lanes,
            .allow_simd = false};
  }

  Lambda lambda_of(Tokens text, std::size_t parameters) {
    Lambda lambda(text, origin_);
    if (lambda.parameters.size() != parameters || holds_any(lambda.captures, {"this"}) ||
        (lambda.captures.size() > 1 && holds_any(lambda.captures, {"="}))) {
      origin_.refuse("a nested lambda captures by [&] or [=], and takes its pattern's parameters",
                     text);
    }
    return lambda;
  }

  std::string pattern(const Token& name, const std::vector<Tokens>& arguments,
                      const std::string& result) {
    if (name.is("single")) return single(arguments);
    const std::size_t parameters = name.is("parallel_for") ? 1 : name.is("parallel_reduce") ? 2 : 3;
    if (arguments.size() != std::min<std::size_t>(parameters + 1, 3)) {
      origin_.refuse(
          "a nested pattern takes a nested range, a reducer if it needs one, and a lambda",
          {&name, 1});
    }
    Loop loop{sharers_of(arguments[0]), lambda_of(arguments.back(), parameters)};
    const Tokens type = loop.lambda.parameters[0].type;
    loop.index_type = holds_any(type, {"auto"}) ? "long" : rewriter_.context().type_of(type);
    loop.id = std::to_string(++ids_);
    const std::vector<Tokens> ends = split_list(inside(arguments[0], 1));
    if (ends.size() < 2) origin_.refuse("write a nested pattern's range in place", arguments[0]);
    // Counted in a signed type, so that reversed bounds give nothing.
    if (scalar_named(loop.index_type) != ElementType::int32) loop.index_type = "long";
    loop.bounds = fmt::format(
        "const {0} kiln_from_{1} = {2}; const {0} kiln_to_{1} = {3}; ", loop.index_type, loop.id,
        ends.size() == 3 ? rewriter_.rewrite(ends[1]) : "0", rewriter_.rewrite(ends.back()));
    if (parameters == 1) {
      const std::string code = strided(loop, "", "");
      return among_lanes(loop.sharers, "{" + loop.bounds + code + "}");
    }
    const Reducer reducer = reducer_named(
        rewriter_.context(),
        arguments[1].first(find_outside(arguments[1], arguments[1].back().is("}") ? "{" : "(")));
    if (!holds_any(loop.lambda.parameters[1].type, {"&"})) {
      origin_.refuse("take the reducer's value by reference", loop.lambda.parameters[1].all);
    }
    const std::string code =
        parameters == 2 ? reduce(loop, reducer, result) : scan(loop, reducer, result);
    return fmt::format("{} {} = {}; {{{}{}}}", reducer.type, result, reducer.identity, loop.bounds,
                       code);
  }

  /// One iteration, at the index `kiln_i_ID`, between `before` and `after`.
  std::string iteration(const Loop& loop, const std::string& before, const std::string& after) {
    const Parameter& index = loop.lambda.parameters[0];
    const bool is_auto = holds_any(index.type, {"auto"});
    return fmt::format("{{{} {} = kiln_i_{}; {}{}{}}}",
                       is_auto ? "long" : rewriter_.context().type_of(index.type), index.name,
                       loop.id, before, lambda_body(loop.lambda.statements), after);
  }

  [[nodiscard]] bool takes_simd(const Loop& loop) const {
    const Tokens body = loop.lambda.statements;
    return !shape_.is_gpu && loop.sharers.count == 1 &&
           std::none_of(body.begin(), body.end(), is_pattern);
  }

  /// Neighbouring sharers take neighbouring indices. If they meet inside, all make the same trips.
  std::string strided(const Loop& loop, const std::string& before, const std::string& after) {
    const int met = meetings_;
    const std::string body = iteration(loop, before, after);
    const Sharers& sharers = loop.sharers;
    if (meetings_ == met) {
      return fmt::format(
          "{4}for ({0} kiln_i_{1} = kiln_from_{1} + {2}; kiln_i_{1} < kiln_to_{1}; kiln_i_{1} += "
          "{3}) {5}",
          loop.index_type, loop.id, sharers.count == 1 ? "0" : sharers.me, sharers.count,
          before.empty() && takes_simd(loop) && sharers.allow_simd ? "KILN_SIMD "
          : shape_.is_gpu && !before.empty() && loop.lambda.statements.size() < 60
              ? "\n#pragma unroll 8\n"
              : "",
          body);
    }
    return fmt::format(
        "for ({0} kiln_base_{1} = kiln_from_{1}; kiln_base_{1} < kiln_to_{1}; kiln_base_{1} += "
        "{3}) {{ "
        "const {0} kiln_i_{1} = kiln_base_{1} + {2}; if (kiln_i_{1} < kiln_to_{1}) {4} }}",
        loop.index_type, loop.id, sharers.me, sharers.count, body);
  }

  std::string reduce(const Loop& loop, const Reducer& reducer, const std::string& result) {
    const std::string& name = loop.lambda.parameters[1].name;
    const auto before = [&](const std::string& total) {
      return fmt::format("{} {} = {}; ", reducer.type, name,
                         reducer.starts_afresh ? reducer.identity : total);
    };
    const auto after = [&](const std::string& total) {
      return reducer.starts_afresh ? fmt::format("{}({}, {});", reducer.join, total, name)
                                   : fmt::format("{} = {};", total, name);
    };
    if (takes_simd(loop) && scalar_named(reducer.type) != ElementType::opaque) {
      const std::string lane = fmt::format("kiln_lanes_{}[kiln_lane]", loop.id);
      const std::string whole = iteration(loop, before(lane), after(lane));
      return fmt::format(
          "{0} kiln_next_{1} = kiln_from_{1}; if (kiln_to_{1} - kiln_next_{1} >= 16) {{ {2} "
          "kiln_lanes_{1}[16]; "
          "for (int kiln_lane = 0; kiln_lane < 16; ++kiln_lane) {3} = {4}; "
          "for (; kiln_to_{1} - kiln_next_{1} >= 16; kiln_next_{1} += 16) {{ "
          "{5}for (int kiln_lane = 0; kiln_lane < 16; ++kiln_lane) {{ const {0} kiln_i_{1} = "
          "kiln_next_{1} + kiln_lane; {6} }} }} "
          "for (int kiln_lane = 0; kiln_lane < 16; ++kiln_lane) {7}({8}, {3}); }} "
          "for ({0} kiln_i_{1} = kiln_next_{1}; kiln_i_{1} < kiln_to_{1}; ++kiln_i_{1}) {9}",
          loop.index_type, loop.id, reducer.type, lane, reducer.identity,
          loop.sharers.allow_simd ? "KILN_SIMD " : "", whole, reducer.join, result,
          iteration(loop, before(result), after(result)));
    }
    const std::string code = strided(loop, before(result), after(result));
    return code + gather(loop.sharers, reducer, result, "");
  }

  /// Each sharer takes a run of neighbouring indices, twice.
  std::string scan(const Loop& loop, const Reducer& reducer, const std::string& result) {
    const Sharers& sharers = loop.sharers;
    const auto pass = [&](const std::string& total, const char* is_final) {
      const std::vector<Parameter>& parameters = loop.lambda.parameters;
      const std::string body =
          iteration(loop,
                    fmt::format("{} {} = {}; const bool {} = {}; ", reducer.type,
                                parameters[1].name, total, parameters[2].name, is_final),
                    fmt::format("{} = {};", total, parameters[1].name));
      return fmt::format(
          "for ({0} kiln_step_{1} = 0; kiln_step_{1} < kiln_run_{1}; ++kiln_step_{1}) {{ "
          "const {0} kiln_i_{1} = kiln_from_{1} + {2} * kiln_run_{1} + kiln_step_{1}; "
          "if (kiln_i_{1} < kiln_to_{1}) {3} }}",
          loop.index_type, loop.id, sharers.count == 1 ? "0" : sharers.me, body);
    };
    std::string code =
        fmt::format("const {0} kiln_run_{1} = (kiln_to_{1} - kiln_from_{1} + {2}) / {3}; ",
                    loop.index_type, loop.id, sharers.count - 1, sharers.count);
    if (sharers.count == 1) return code + pass(result, "true");
    const std::string prefix = "kiln_prefix_" + loop.id;
    code += pass(result, "false");
    code += fmt::format("{} {} = {}; ", reducer.type, prefix, reducer.identity);
    code += gather(sharers, reducer, result, prefix);
    return among_lanes(sharers, code + pass(prefix, "true"));
  }

  std::string slots_of(const std::string& type) {
    if (std::find(slot_types.begin(), slot_types.end(), type) == slot_types.end())
      slot_types.push_back(type);
    return fmt::format("kiln_slots_{}",
                       std::find(slot_types.begin(), slot_types.end(), type) - slot_types.begin());
  }

  /// Replaces each sharer's `value` by the join of all. A `prefix` gets that of those before it.
  std::string gather(const Sharers& sharers, const Reducer& reducer, const std::string& value,
                     const std::string& prefix) {
    if (sharers.count == 1) return "";
    ++meetings_;
    if (reducer.collective == "sum" || (prefix.empty() && !reducer.collective.empty())) {
      // Of the lanes that repeat a thread's work, the last speaks for it.
      const std::string own = sharers.gap == 1
                                  ? value
                                  : fmt::format("kiln_thread % {} == {} ? {} : {}", sharers.gap,
                                                sharers.gap - 1, value, reducer.identity);
      const auto call = [&](const std::string& target, std::string_view kind) {
        return sharers.are_lanes
                   ? fmt::format("{} = sub_group_{}{}({}, {}); ", target, kind, reducer.collective,
                                 own, sharers.count)
                   : fmt::format("{} = group_{}{}({}); ", target, kind, reducer.collective, own);
      };
      return (prefix.empty() ? "" : call(prefix, "exclusive_")) + call(value, "");
    }
    const char* kind = sharers.are_lanes ? "(\"warp\")" : "";
    const std::string slots = slots_of(reducer.type);
    return fmt::format(
        "{0}[kiln_thread] = {1}; {2} {1} = {3}; for (int kiln_k = 0; kiln_k < {4}; ++kiln_k) {{ "
        "{5}{6}({1}, {0}[{7} + kiln_k * {8}]); }} {2}",
        slots, value, barrier(kind), reducer.identity, sharers.count,
        prefix.empty() ? "" : fmt::format("if (kiln_k == {}) {} = {}; ", sharers.me, prefix, value),
        reducer.join, sharers.first, sharers.gap);
  }

  std::string single(const std::vector<Tokens>& arguments) {
    const Sharers sharers = sharers_of(arguments.at(0));
    const bool has_value = arguments.size() == 3;
    const Lambda lambda = lambda_of(arguments.at(1), has_value ? 1 : 0);
    const std::string body = lambda_body(lambda.statements);
    const std::string guard = sharers.count == 1 ? "" : fmt::format("if ({} == 0) ", sharers.me);
    if (!has_value) return among_lanes(sharers, guard + body);
    const std::string value = rewriter_.rewrite(arguments[2]);
    const std::string type = rewriter_.context().type_of(lambda.parameters[0].type);
    const std::string run = fmt::format("{0}& kiln_value_{1} = {2}; {0}& {3} = kiln_value_{1}; {4}",
                                        type, ++ids_, value, lambda.parameters[0].name, body);
    if (sharers.count == 1) return "{{" + run + "}}";
    const std::string slot = fmt::format("{}[{}]", slots_of(type), sharers.first);
    return fmt::format("{0}{1}{{ {{{2}}} {3} = {4}; }} {0} {4} = {3}; {0}",
                       barrier(sharers.are_lanes ? "(\"warp\")" : ""), guard, run, slot, value);
  }

  Rewriter& rewriter_;
  const Origin& origin_;
  const Shape& shape_;
  int ids_ = 0;
  int meetings_ = 0;  // Counts the barriers and collectives so far.
  std::string exit_;  // The label at the end of the lambda at hand.
  bool has_exit_ = false;
};

}  // namespace

TeamCode translate_team(Tokens statements, Rewriter& rewriter, const Shape& shape) {
  Translator translator(rewriter, shape);
  std::string text = translator.lambda_body(statements);
  return {std::move(text), std::move(translator.slot_types)};
}

}  // namespace kiln::patterns
