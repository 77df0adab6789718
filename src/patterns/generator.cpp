// The body becomes a function, `kiln_body`. A fixed kernel from kernels/ calls it, and takes all
// that differs between calls from the macros that are written here.
#include "patterns/generator.hpp"

#include <cstddef>

#include "embedded/patterns.hpp"
#include "patterns/reducers.hpp"
#include "patterns/rewriter.hpp"
#include "patterns/teams.hpp"
#include "patterns/validate.hpp"
#include "patterns/walk.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::patterns {
namespace {

using detail::Pattern;

IndexLimits limits_of(ElementType type) {
  const int bits = 8 * static_cast<int>(size_of(type));
  const bool is_signed = (static_cast<int>(type) - static_cast<int>(ElementType::int8)) % 2 == 0;
  if (bits == 64) return {is_signed ? INT64_MIN : 0, INT64_MAX};
  const Index values = Index{1} << bits;
  return is_signed ? IndexLimits{-values / 2, values / 2 - 1} : IndexLimits{0, values - 1};
}

class Generator {
 public:
  Generator(const detail::Call& call, const Usage& usage, const Shape& shape, const Traits& traits)
      : call_(call),
        usage_(usage),
        shape_(shape),
        traits_(traits),
        context_(call.site,
                 [&traits](Context& context, const Declared& declared) {
                   return Rewriter::rewrite(context, declared, traits.is_checked);
                 }),
        rewriter_(context_, usage.origin, traits.is_checked) {}

  Program generate() && {
    program_.name = call_.pattern == Pattern::loop     ? "parallel_for"
                    : call_.pattern == Pattern::reduce ? "parallel_reduce"
                                                       : "parallel_scan";
    add_numbers();
    for (std::size_t i = 0; i < call_.captures.size(); ++i) add_capture(i);
    call_.space.is_league ? add_team() : add_indices();
    const std::string asking = prefetch_function();
    add_reducers();
    const std::string body = body_function();
    const bool takes_simd = !context_.uses_atomics && !context_.resists_simd;
    const std::string own_code = prelude(has_wide_offsets(), takes_simd, context_.uses_atomics) +
                                 context_.definitions() + body + asking;
    validate(own_code, context_);
    program_.text = own_code + "\n#line 1 \"kiln/patterns\"\n" + macros() + schedule();
    return std::move(program_);
  }

 private:
  void define(std::string_view name, const std::string& value) {
    macros_ += fmt::format("#define {} {}\n", name, value);
  }

  std::string add_parameter(const std::string& type, const std::string& name, Binding::Base base,
                            std::size_t index, std::size_t offset = 0, std::size_t size = 0) {
    kernel_parameters_.push_back(type + " " + name);
    kernel_arguments_.push_back(name);
    program_.bindings.push_back({base, static_cast<std::uint32_t>(index),
                                 static_cast<std::uint32_t>(offset),
                                 static_cast<std::uint32_t>(size)});
    return name;
  }

  /// An `Index` goes to a narrower parameter by its first bytes: every host is little-endian.
  void add_numbers() {
    const auto add = [&](const std::string& name, std::size_t offset, bool is_factor = false) {
      add_parameter(is_factor ? "const uint" : "const kiln_count", name, Binding::numbers, 0,
                    offset, shape_.is_wide && !is_factor ? 8 : 4);
    };
    add("groups", offsetof(Numbers, groups));
    if (call_.space.is_league) return;
    add("points", offsetof(Numbers, points));
    if (shape_.is_gpu || shape_.is_tiled) add("tiles", offsetof(Numbers, tiles));
    add("chunk", offsetof(Numbers, chunk));
    if (call_.pattern == Pattern::scan) add("round_groups", offsetof(Numbers, round));
    using Dimension = Numbers::Dimension;
    const int rank = call_.space.rank;
    for (int d = 0; d < rank; ++d) {
      const std::size_t at = offsetof(Numbers, dimensions) + d * sizeof(Dimension);
      add(fmt::format("first{}", d), at + offsetof(Dimension, first));
      add(fmt::format("last{}", d), at + offsetof(Dimension, last));
      if (shape_.is_tiled) add(fmt::format("tile{}", d), at + offsetof(Dimension, tile));
      if (d == shape_.order[rank - 1]) continue;
      add(fmt::format("radix{}", d), at + offsetof(Dimension, radix));
      add(fmt::format("factor{}", d), at + offsetof(Dimension, factor), true);
      add(fmt::format("shift{}", d), at + offsetof(Dimension, shift), true);
    }
  }

  [[nodiscard]] bool has_wide_offsets() const { return shape_.is_wide || !shape_.is_gpu; }

  void add_capture(std::size_t i) {
    const detail::Capture& capture = call_.captures[i];
    const std::string& name = usage_.capture_names[i];
    const std::string type = (capture.is_const ? "const " : "") + context_.type_of(*capture.type);
    const std::string own = fmt::format("kiln_{}", name);
    if (capture.view == nullptr) {
      body_parameters_.push_back(type + " " + name);
      body_arguments_.push_back(
          add_parameter(type, own + "_value", Binding::capture, i, 0, capture.type->size));
      return;
    }
    const detail::ViewState& view = *capture.view;
    const ViewName named{name, type, view.rank, view.unit_dimension};
    rewriter_.add_view(named);
    body_parameters_.push_back(view_parameters(named, traits_.is_checked));
    body_arguments_.push_back(own + "_data");
    if (!view.is_scratch) {
      add_parameter((traits_.has_overlaps ? "" : "@restrict ") + type + "*", own + "_data",
                    Binding::pointer, i);
    } else if (call_.space.is_league) {
      shared_ += fmt::format("@shared {} {}_data[{}]; ", context_.type_of(*capture.type), own,
                             scratch_capacity(view));
    } else {
      usage_.origin.refuse("only the body of a pattern over kiln::Teams has scratch memory",
                           tokenize(name));
    }
    if (traits_.is_checked) body_arguments_.push_back(string_literal(view.label));
    const auto pass = [&](const char* what, const Index& value, int d) {
      const auto offset =
          reinterpret_cast<const char*>(&value) - reinterpret_cast<const char*>(&view);
      return add_parameter("const kiln_offset", fmt::format("{}_{}_{}", own, what, d),
                           Binding::capture, i, offset, has_wide_offsets() ? 8 : 4);
    };
    for (int d = 0; d < view.rank; ++d) {
      const bool needs_extent = traits_.is_checked || usage_.needs_extents[i];
      body_arguments_.push_back(needs_extent ? pass("extent", view.extents[d], d) : "0");
      body_arguments_.push_back(d == view.unit_dimension ? "1"
                                                         : pass("stride", view.strides[d], d));
    }
  }

  const Parameter& next_parameter() {
    if (used_parameters_ == usage_.lambda.parameters.size()) {
      usage_.origin.refuse("the body must name each of its parameters", usage_.tokens);
    }
    return usage_.lambda.parameters[used_parameters_++];
  }

  void add_indices() {
    for (int d = 0; d < call_.space.rank; ++d) {
      const Parameter& index = next_parameter();
      const std::string type =
          holds_any(index.type, {"auto"}) ? "long" : context_.type_of(index.type);
      const ElementType scalar = scalar_named(type);
      if (scalar < ElementType::int8 || scalar > ElementType::uint64) {
        usage_.origin.refuse("an index must be an integer", index.all);
      }
      program_.limits.push_back(limits_of(scalar));
      body_parameters_.push_back(type + " " + index.name);
      body_arguments_.push_back(fmt::format("i{}", d));
      // With a counter of the body's own type, a CPU's compiler sees that accesses are contiguous.
      if (d == shape_.order[0]) define("COUNTER", scalar == ElementType::int32 ? "int" : "long");
    }
  }

  void add_team() {
    rewriter_.set_team(next_parameter().name, shape_.block / shape_.vector_length,
                       shape_.vector_length);
    body_parameters_.emplace_back(
        "const int kiln_league_rank, const int kiln_league_size, const int kiln_thread");
    body_arguments_.emplace_back("group, groups, t");
    TeamTranslator translator(rewriter_, shape_, traits_.votes);
    statements_ = translator.lambda_body(usage_.lambda.statements);
    const std::vector<std::string>& slot_types = translator.slot_types();
    for (std::size_t i = 0; i < slot_types.size(); ++i) {
      shared_ += fmt::format("@shared {} kiln_slots_{}[BLOCK]; ", slot_types[i], i);
      body_parameters_.push_back(fmt::format("{}* kiln_slots_{}", slot_types[i], i));
      body_arguments_.push_back(fmt::format("kiln_slots_{}", i));
    }
  }

  /// Several reducers act as one, whose value is a struct of theirs.
  void add_reducers() {
    const std::size_t count = call_.reductions.size();
    std::string fields, joins, loads, saves, stores;
    std::vector<std::string> identities;
    Reducer reducer;
    for (std::size_t i = 0; i < count; ++i) {
      reducer = reducer_named(
          context_, tokenize(name_in_signature(call_.reductions[i].reducer->signature())));
      context_.type_of(*call_.reductions[i].type);
      const Parameter& parameter = next_parameter();
      if (!holds_any(parameter.type, {"&", "&&"})) {
        usage_.origin.refuse("take the reducer's value by reference", parameter.all);
      }
      const std::string field = count == 1 ? "" : fmt::format(".part{}", i);
      const bool is_afresh = reducer.starts_afresh && call_.pattern == Pattern::reduce;
      body_parameters_.push_back(fmt::format("{}& {}", reducer.type, parameter.name));
      body_arguments_.push_back(fmt::format("own{}", i));
      identities.push_back(reducer.identity);
      fields += fmt::format("{} part{}; ", reducer.type, i);
      joins += fmt::format("{0}(kiln_a{1}, kiln_b{1}); ", reducer.join, field);
      loads += fmt::format("{} own{} = {}; ", reducer.type, i,
                           is_afresh ? reducer.identity : "kiln_total" + field);
      saves += is_afresh ? fmt::format("{}(kiln_total{}, own{}); ", reducer.join, field, i)
                         : fmt::format("kiln_total{} = own{}; ", field, i);
      stores += fmt::format("result{}[0] = kiln_total{}; ", i, field);
      add_parameter(reducer.type + "*", fmt::format("result{}", i), Binding::pointer,
                    call_.captures.size() + 1 + i);
    }
    if (call_.pattern == Pattern::scan) {
      body_parameters_.push_back("bool " + next_parameter().name);
      body_arguments_.emplace_back("is_final");
    }
    if (used_parameters_ != usage_.lambda.parameters.size()) {
      usage_.origin.refuse("the body has a parameter too many", next_parameter().all);
    }
    define("REDUCES", count > 0 ? "1" : "0");
    define("POINT(kiln_total)",
           fmt::format("{{ {}kiln_body({}); {}}}", loads, join(body_arguments_, ", "), saves));
    if (count == 0) return;
    const bool is_number = count == 1 && scalar_named(reducer.type) != ElementType::opaque;
    const bool is_plain_sum = count == 1 && reducer.collective == "sum";
    const bool keeps_order = call_.pattern == Pattern::scan && !reducer.is_commutative;
    const std::size_t bytes = value_bytes(call_);
    program_.needs_zeroed_parts = shape_.is_single_pass && is_plain_sum;
    macros_ += fmt::format("typedef {} kiln_value;\n",
                           count == 1 ? reducer.type : "struct { " + fields + "}");
    macros_ += fmt::format(
        "inline void kiln_join(kiln_value& kiln_a, const kiln_value kiln_b) {{ {}}}\n", joins);
    define("IDENTITY", count == 1 ? identities[0] : "kiln_value{" + join(identities, ", ") + "}");
    define("STORE_RESULT(kiln_total)", "{ " + stores + "}");
    define("IS_SUM", is_plain_sum ? "1" : "0");
    define("LOOKS_BACK", program_.needs_zeroed_parts ? "1" : "0");
    define("LANES", keeps_order || bytes > 64 ? "1" : !is_number ? "4" : std::to_string(cpu_lanes));
    add_parameter(program_.needs_zeroed_parts ? "ulong*" : "kiln_value*", "parts", Binding::pointer,
                  call_.captures.size());
  }

  /// It takes the captures and the indices, which are all that the body has been given so far.
  std::string prefetch_function() {
    const std::string statements =
        shape_.prefetches ? rewriter_.prefetches(usage_.lambda, call_.space.rank) : "";
    if (statements.empty()) return "";
    define("PREFETCH", fmt::format("kiln_ask({});", join(body_arguments_, ", ")));
    return fmt::format("inline void kiln_ask({}) {{ {}{{{}}}}}\n", join(body_parameters_, ", "),
                       context_.template_arguments(), rewriter_.with_views(statements));
  }

  std::string body_function() {
    if (!call_.space.is_league) statements_ = rewriter_.rewrite(usage_.lambda.statements);
    const std::string directive = usage_.origin.directive();
    return fmt::format("{}inline void kiln_body({}) {{ {}{{{}}}}}\n", directive,
                       join(body_parameters_, ", "), context_.template_arguments(),
                       rewriter_.with_views(directive + statements_));
  }

  std::string macros() {
    define("NAME", program_.name);
    define("PARAMETERS", join(kernel_parameters_, ", "));
    define("ARGUMENTS", join(kernel_arguments_, ", "));
    define("SHARED_ARRAYS", shared_);
    define("IS_GPU", shape_.is_gpu ? "1" : "0");
    define("IS_TILED", shape_.is_tiled ? "1" : "0");
    define("BLOCK", std::to_string(shape_.block));
    define("STEPS", std::to_string(shape_.steps));
    define("VECTOR_LENGTH", std::to_string(shape_.vector_length));
    return fmt::format("typedef {} kiln_count;\n{}{}", shape_.is_wide ? "long" : "int", macros_,
                       walk_macros(shape_, call_.space.rank));
  }

  [[nodiscard]] std::string schedule() const {
    using namespace embedded;
    const auto file = [](const char* name, std::string_view text) {
      return fmt::format("#line 1 \"kiln/patterns/{}.okl\"\n{}", name, text);
    };
    const std::string common = file("totals", totals_okl);
    const bool is_scan = call_.pattern == Pattern::scan;
    if (call_.space.is_league) return common + file("league", league_okl);
    if (shape_.is_gpu)
      return common +
             (is_scan ? file("gpu_scan", gpu_scan_okl) : file("gpu_points", gpu_points_okl));
    return common + (is_scan ? file("cpu_scan", cpu_scan_okl) : file("cpu_points", cpu_points_okl));
  }

  const detail::Call& call_;
  const Usage& usage_;
  const Shape& shape_;
  const Traits& traits_;
  Context context_;
  Rewriter rewriter_;
  Program program_;
  std::vector<std::string> kernel_parameters_, kernel_arguments_, body_parameters_, body_arguments_;
  std::size_t used_parameters_ = 0;
  std::string statements_;
  std::string shared_;
  std::string macros_;
};

}  // namespace

Program generate(const detail::Call& call, const Usage& usage, const Shape& shape,
                 const Traits& traits) {
  return Generator(call, usage, shape, traits).generate();
}

}  // namespace kiln::patterns
