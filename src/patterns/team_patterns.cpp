// The patterns that nest in a team's body.
#include <algorithm>

#include "patterns/teams.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

/// The most indices of a loop that one of its sharers takes.
std::string share_of(const std::string& id, int sharers) {
  return fmt::format("((kiln_to_{0} - kiln_from_{0} + {1}) / {2})", id, sharers - 1, sharers);
}

}  // namespace

/// A thread's lanes act as one between their loops, so they meet before and after each.
std::string TeamTranslator::among_lanes(const Sharers& sharers, const std::string& code) {
  if (!sharers.are_lanes || sharers.count == 1) return code;
  return barrier("(\"warp\")") + code + barrier("(\"warp\")");
}

TeamTranslator::Sharers TeamTranslator::sharers_of(Tokens range) {
  const int lanes = shape_.vector_length;
  const Token& kind = token_at(range, 0);
  if (kind.is_any({"ThreadVectorRange", "PerThread"})) {
    return {fmt::format("(kiln_thread % {})", lanes), lanes,
            fmt::format("(kiln_thread / {0} * {0})", lanes), 1, true};
  }
  if (kind.is_any({"TeamVectorRange", "PerTeam"})) return {"kiln_thread", shape_.block};
  if (!kind.is("TeamThreadRange")) origin_.refuse("write a nested pattern's range in place", range);
  return {.me = fmt::format("(kiln_thread / {})", lanes),
          .count = shape_.block / lanes,
          .gap = lanes,
          .allow_simd = false};
}

Lambda TeamTranslator::lambda_of(Tokens text, std::size_t parameters) {
  Lambda lambda(text, origin_);
  if (lambda.parameters.size() != parameters || holds_any(lambda.captures, {"this"}) ||
      (lambda.captures.size() > 1 && holds_any(lambda.captures, {"="}))) {
    origin_.refuse("a nested lambda captures by [&] or [=], and takes its pattern's parameters",
                   text);
  }
  return lambda;
}

std::string TeamTranslator::pattern(const Token& name, const std::vector<Tokens>& arguments,
                                    const std::string& result) {
  if (name.is("single")) return single(arguments);
  const std::size_t parameters = name.is("parallel_for") ? 1 : name.is("parallel_reduce") ? 2 : 3;
  if (arguments.size() != std::min<std::size_t>(parameters + 1, 3)) {
    origin_.refuse("a nested pattern takes a nested range, a reducer if it needs one, and a lambda",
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
std::string TeamTranslator::iteration(const Loop& loop, const std::string& before,
                                      const std::string& after) {
  const Parameter& index = loop.lambda.parameters[0];
  const bool is_auto = holds_any(index.type, {"auto"});
  return fmt::format("{{{} {} = kiln_i_{}; {}{}{}}}",
                     is_auto ? "long" : rewriter_.context().type_of(index.type), index.name,
                     loop.id, before, lambda_body(loop.lambda.statements), after);
}

bool TeamTranslator::takes_simd(const Loop& loop) const {
  return !shape_.is_gpu && loop.sharers.count == 1 &&
         !holds_any(loop.lambda.statements, {"parallel_for", "parallel_reduce", "parallel_scan"});
}

/// Runs `body` at `index`, if that is in the range, for each `kiln_trip_ID` below `count`.
std::string TeamTranslator::trips(const Loop& loop, const std::string& count,
                                  const std::string& index, const std::string& body, bool meets) {
  const std::string trip = "kiln_trip_" + loop.id;
  const std::string guarded =
      fmt::format("{{ const {0} kiln_i_{1} = {2}; if (kiln_i_{1} < kiln_to_{1}) {3} }}",
                  loop.index_type, loop.id, index, body);
  if (!meets || !votes_)
    return fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1}) {3}", loop.index_type, trip, count,
                       guarded);
  return fmt::format("{{{} {} = 0; {}}}", loop.index_type, trip,
                     voting("kiln_going_" + loop.id, trip + " < " + count, guarded, "++" + trip));
}

/// Neighbouring sharers take neighbouring indices. If they meet inside, all make the same trips.
std::string TeamTranslator::strided(const Loop& loop, const std::string& before,
                                    const std::string& after) {
  const int met = meetings_;
  const std::string body = iteration(loop, before, after);
  const Sharers& sharers = loop.sharers;
  const std::string first =
      fmt::format("kiln_from_{} + {}", loop.id, sharers.count == 1 ? "0" : sharers.me);
  if (meetings_ != met) {
    return trips(loop, share_of(loop.id, sharers.count),
                 fmt::format("{} + kiln_trip_{} * {}", first, loop.id, sharers.count), body, true);
  }
  const bool reduces = !before.empty();
  const char* hint = "";
  if (!reduces && takes_simd(loop) && sharers.allow_simd) hint = "KILN_SIMD ";
  if (reduces && shape_.is_gpu && loop.lambda.statements.size() < 60) hint = "\n#pragma unroll 8\n";
  return fmt::format(
      "{4}for ({0} kiln_i_{1} = {2}; kiln_i_{1} < kiln_to_{1}; kiln_i_{1} += {3}) {5}",
      loop.index_type, loop.id, first, sharers.count, hint, body);
}

std::string TeamTranslator::reduce(const Loop& loop, const Reducer& reducer,
                                   const std::string& result) {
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
        "{0} kiln_next_{1} = kiln_from_{1}; if (kiln_to_{1} - kiln_next_{1} >= {10}) {{ {2} "
        "kiln_lanes_{1}[{10}]; "
        "for (int kiln_lane = 0; kiln_lane < {10}; ++kiln_lane) {3} = {4}; "
        "for (; kiln_to_{1} - kiln_next_{1} >= {10}; kiln_next_{1} += {10}) {{ "
        "{5}for (int kiln_lane = 0; kiln_lane < {10}; ++kiln_lane) {{ const {0} kiln_i_{1} = "
        "kiln_next_{1} + kiln_lane; {6} }} }} "
        "for (int kiln_width = {10} / 2; kiln_width > 0; kiln_width /= 2) for (int kiln_lane = 0; "
        "kiln_lane < kiln_width; ++kiln_lane) "
        "{7}({3}, kiln_lanes_{1}[kiln_lane + kiln_width]); {8} = kiln_lanes_{1}[0]; }} "
        "for ({0} kiln_i_{1} = kiln_next_{1}; kiln_i_{1} < kiln_to_{1}; ++kiln_i_{1}) {9}",
        loop.index_type, loop.id, reducer.type, lane, reducer.identity,
        loop.sharers.allow_simd ? "KILN_SIMD " : "", whole, reducer.join, result,
        iteration(loop, before(result), after(result)), cpu_lanes);
  }
  const std::string code = strided(loop, before(result), after(result));
  return code + gather(loop.sharers, reducer, result, "");
}

/// Each sharer takes a run of neighbouring indices, twice.
std::string TeamTranslator::scan(const Loop& loop, const Reducer& reducer,
                                 const std::string& result) {
  const Sharers& sharers = loop.sharers;
  const auto pass = [&](const std::string& total, const char* is_final) {
    const std::vector<Parameter>& parameters = loop.lambda.parameters;
    const int met = meetings_;
    const std::string body =
        iteration(loop,
                  fmt::format("{} {} = {}; const bool {} = {}; ", reducer.type, parameters[1].name,
                              total, parameters[2].name, is_final),
                  fmt::format("{} = {};", total, parameters[1].name));
    const std::string run = share_of(loop.id, sharers.count);
    return trips(loop, run,
                 fmt::format("kiln_from_{0} + {1} * {2} + kiln_trip_{0}", loop.id,
                             sharers.count == 1 ? "0" : sharers.me, run),
                 body, meetings_ != met);
  };
  if (sharers.count == 1) return pass(result, "true");
  const std::string prefix = "kiln_prefix_" + loop.id;
  std::string code = pass(result, "false");
  code += fmt::format("{} {} = {}; ", reducer.type, prefix, reducer.identity);
  code += gather(sharers, reducer, result, prefix);
  return among_lanes(sharers, code + pass(prefix, "true"));
}

std::string TeamTranslator::slots_of(const std::string& type) {
  if (std::find(slot_types_.begin(), slot_types_.end(), type) == slot_types_.end())
    slot_types_.push_back(type);
  return fmt::format("kiln_slots_{}",
                     std::find(slot_types_.begin(), slot_types_.end(), type) - slot_types_.begin());
}

/// Replaces each sharer's `value` by the join of all. A `prefix` gets that of those before it.
std::string TeamTranslator::gather(const Sharers& sharers, const Reducer& reducer,
                                   const std::string& value, const std::string& prefix) {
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

std::string TeamTranslator::single(const std::vector<Tokens>& arguments) {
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

}  // namespace kiln::patterns
