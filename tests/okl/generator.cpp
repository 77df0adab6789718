#include "generator.hpp"

#include <fmt/core.h>

#include <random>
#include <vector>

namespace kiln::test {

const char* const generated_preamble = R"(
#ifdef __OKL__
#define KERNEL(name) @kernel void name(int groups, int full, int part, RESTRICT const unsigned* in, RESTRICT unsigned* out)
#define RESTRICT @restrict
#define OUTER @outer
#define INNER @inner
#define SHARED @shared
#define ATOMIC @atomic
#define EXCLUSIVE(type, name, extents) @exclusive type name extents
#define OWN(name) name
#else
#define KERNEL(name) extern "C" void name(const int& groups, const int& full, const int& part, const unsigned* in, unsigned* out)
#define OUTER
#define INNER
#define SHARED
#define ATOMIC
#define EXCLUSIVE(type, name, extents) type name[256] extents
#define OWN(name) name[t]
#endif
inline unsigned mix(unsigned a, unsigned b) { return a * 31u + (b ^ (a >> 3)); }
inline void bump(unsigned* place, unsigned by) { *place += by; }
)";

namespace {

using Names = std::vector<std::string>;

/// Kernels are race-free by construction: between two barriers, an iteration writes only its own
/// element of one array, and reads other elements only of the arrays that nobody writes.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {
    width_ = one_of<int>({3, 8, 13, 32, 40, 70});
    height_ = width_ > 40 || chance(50) ? 1 : 2 + below(2);
    is_flat_ = height_ == 1;
    lanes_ = width_ * height_;
    width_is_constant_ = chance(70);
    has_open_widths_ = !width_is_constant_ || chance(50);
  }

  GeneratedKernel kernel(const std::string& name) {
    std::string text = fmt::format("KERNEL({}) {{\nconst int host = part * 3 + 1;\n", name);
    const bool repeats = chance(15);
    if (repeats) text += "for (int again = 0; again < 2; ++again)\n";
    const bool is_nested = chance(35);
    text += is_nested ? open_loop("OUTER", "gy", "groups / 2") + open_loop("OUTER", "gx", "2") +
                            "const int g = 2 * gy + gx;\n"
                      : open_loop("OUTER", "g", "groups");
    text += fmt::format(
        "SHARED unsigned s0[{0}], s1[{0}];\n"
        "unsigned* const d0 = out + g * {1};\nunsigned* const d1 = d0 + 128;\n"
        "EXCLUSIVE(unsigned, e0, );\nEXCLUSIVE(unsigned, e1, );\nEXCLUSIVE(unsigned, row, [3]);\n"
        "EXCLUSIVE(int, place, );\nunsigned u = g + host;\n",
        lanes_, generated_outputs_per_group);
    text += whole_nest(
        fmt::format("s0[t] = in[t] + g; s1[t] = in[255 - t]; OWN(e0) = t; OWN(e1) = d0[t];\n"
                    "for (int j = 0; j < 3; ++j) OWN(row)[j] = in[t + j];\nOWN(place) = {};\n",
                    one_of<std::string>({"t + g", "in[t] % 64", "y + 1"})));
    for (int i = 2 + below(4); i > 0; --i) text += group_statement(0);
    text += whole_nest(
        "d0[256 + t] = s0[t]; d0[384 + t] = s1[t];\n"
        "d0[512 + t] = mix(OWN(e0), OWN(e1)) + u;\n"
        "d0[640 + t] = mix(mix(OWN(row)[0], OWN(row)[1]), OWN(row)[2]);\n");
    return {text + (is_nested ? "}}}\n" : "}}\n"), width_};
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool chance(int percent) { return below(100) < percent; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }
  std::string fresh(const char* stem) { return stem + std::to_string(names_++); }

  /// Opens a loop, in one of the legal forms, in which `position` takes 0 to count - 1.
  std::string open_loop(const char* role, const std::string& position, const std::string& count,
                        int form = -1) {
    const std::vector<const char*> forms{
        "{0} for (int {1} = 0; {1} < {2}; ++{1}) {{\n",
        "{0} for (int {1}_ = 5; {1}_ <= {2} + 4; {1}_++) {{ const int {1} = {1}_ - 5;\n",
        "{0} for (int {1}_ = {2}; {1}_ > 0; --{1}_) {{ const int {1} = {2} - {1}_;\n",
        "{0} for (long {1}_ = host; host + 3 * ({2}) > {1}_; {1}_ += 3) {{ const int {1} = ({1}_ - "
        "host) / 3;\n"};
    if (form < 0) form = chance(60) ? 0 : below(4);
    return fmt::format(fmt::runtime(forms[form]), role, position, count);
  }

  std::string open_nest(const std::string& width, int height) {
    std::string text =
        is_flat_ ? "{ const int y = 0;\n" : open_loop("INNER", "y", std::to_string(height));
    text += open_loop("INNER", "x", width);
    return text + fmt::format("const int t = x + {} * y;\n", width_);
  }

  std::string full_width() const { return width_is_constant_ ? std::to_string(width_) : "full"; }
  std::string whole_nest(const std::string& body) {
    return open_nest(full_width(), height_) + body + "}}\n";
  }

  std::string uniform_value() {
    std::string text = one_of(uniforms_);
    if (chance(25)) text = fmt::format("in[{} % 256u]", text);
    return text;
  }

  std::string group_statement(int depth) {
    const int kind = depth > 1 ? 0 : below(12);
    if (kind < 6) return nest();
    const std::string array = one_of(arrays_);
    const int element = below(lanes_);
    if (kind == 6) return fmt::format("u = mix(u, {}[{}]);\n", array, element);
    if (kind == 7) return fmt::format("{}[{}] += u;\n", array, element);
    if (kind == 8) return collective();
    std::string text;
    if (kind == 9) {
      text = fmt::format("if (({} + {}[{}]) & 1u) {{\n", uniform_value(), array, element);
      text += group_statement(depth + 1);
      text += "} else {\n";
      return text + (chance(50) ? group_statement(depth + 1) : "") + "}\n";
    }
    const std::string counter = fresh("r");
    text = fmt::format("for (int {0} = 0; {0} < {1}; ++{0}) {{\n", counter,
                       one_of<std::string>({"2", "3", "part % 3", "g % 2"}));
    uniforms_.push_back(counter);
    for (int i = 1 + below(2); i > 0; --i) {
      text += group_statement(depth + 1);
      if (!chance(35)) continue;
      const std::string tested = chance(50) ? fmt::format("{}[{}]", array, element) : "u";
      text += fmt::format("if ({} % 3 == 0) {};\n", tested, chance(50) ? "break" : "continue");
    }
    uniforms_.pop_back();
    return text + "}\n";
  }

  std::string collective() {
    if (chance(40) || (has_open_widths_ && !is_flat_)) {
      return fmt::format(
          "#ifdef __OKL__\nu += group_sum(e0);\n#else\nfor (int t = 0; t < {}; ++t) u += "
          "e0[t];\n#endif\n",
          lanes_);
    }
    const int width = 1 << below(6);
    // Each has the threads whose values it adds up.
    const auto [call, sources] = one_of<std::pair<std::string, std::string>>(
        {{"group_exclusive_sum(e0)", "o < t"},
         {fmt::format("sub_group_sum(e0, {})", width), fmt::format("o / {0} == t / {0}", width)},
         {fmt::format("sub_group_inclusive_sum(e0, {})", width),
          fmt::format("o / {0} == t / {0} && o <= t", width)},
         {fmt::format("group_shuffle(e0, {} - t)", lanes_ - 1),
          fmt::format("o == {} - t", lanes_ - 1)}});
    return whole_nest(
        fmt::format("#ifdef __OKL__\ne1 += {};\n#else\nfor (int o = 0; o < {}; ++o) if ({}) e1[t] "
                    "+= e0[o];\n#endif\n",
                    call, lanes_, sources));
  }

  std::string nest() {
    const std::string width =
        one_of<std::string>({full_width(), full_width(), has_open_widths_ ? "part" : "2",
                             std::to_string(1 + below(width_))});
    const std::string opening = open_nest(width, chance(70) ? height_ : 1);
    std::string text = opening + phase();
    if (chance(20)) {
      const std::string carried = fresh("carried");
      const std::string kept = value(1);
      text += fmt::format(
          "#ifdef __OKL__\nconst unsigned {0} = {1};\n@barrier;\n"
          "#else\n{0}_of[t] = {1};\n}}}}\n{2}const unsigned {0} = {0}_of[t];\n#endif\n",
          carried, kept, opening);
      readable_.push_back(carried);
      text += phase();
      readable_.pop_back();
      text = fmt::format("#ifndef __OKL__\nunsigned {}_of[256];\n#endif\n", carried) + text;
    }
    return text + "}}\n";
  }

  /// What one iteration does between two barriers.
  std::string phase() {
    written_ = one_of(arrays_);
    own_element_ =
        fmt::format("{}[{}]", written_, chance(50) ? "t" : fmt::format("{} - t", lanes_ - 1));
    if (!chance(30)) return lane_block(0);
    const std::string guard =
        one_of<std::string>({"x < part", "x + g <= 4 && y < 2", "t > 2", "g != 1"});
    return fmt::format("if ({}) {{\n{}}}\n", guard, lane_block(0));
  }

  std::string lane_block(int depth) {
    const std::size_t readable = readable_.size();
    const std::size_t writable = writable_.size();
    std::string text;
    for (int i = 1 + below(depth == 0 ? 5 : 3); i > 0; --i) text += lane_statement(depth);
    readable_.resize(readable);
    writable_.resize(writable);
    return text;
  }

  std::string lane_statement(int depth) {
    const int kind = below(depth > 1 ? 6 : 11);
    const std::string operand = value(2);
    if (kind < 4) {
      const std::string target = chance(35) ? own_element_ : one_of(writable_);
      if (chance(10)) return fmt::format("bump(&{}, {});\n", target, operand);
      return fmt::format("{} {}= {};\n", target, one_of<std::string>({"", "+", "^"}), operand);
    }
    const std::string name = fresh("v");
    if (kind < 6) {
      if (chance(10)) return fmt::format("ATOMIC d0[768 + x % 4] += {};\n", operand);
      if (chance(20)) {
        writable_.push_back(name + "[x & 1]");
        readable_.push_back(name + "[1]");
        return fmt::format("unsigned {}[2] = {{{}}};\n", name, operand);
      }
      (kind == 4 ? writable_ : readable_).push_back(name);
      return fmt::format("{}unsigned {} = {};\n", kind == 4 ? "" : "const ", name, operand);
    }
    if (kind < 8) {
      std::string text = fmt::format("if ({} & 1u) {{\n", kind == 6 ? uniform_value() : operand);
      text += lane_block(depth + 1);
      return text + (chance(40) ? "} else {\n" + lane_block(depth + 1) : "") + "}\n";
    }
    const std::string header =
        fmt::format(fmt::runtime(one_of<const char*>({"for (int {0} = 0; {0} < 3; ++{0})",
                                                      "for (int {0} = part % 4; {0} > 0; {0}--)",
                                                      "for (int {0} = x + g; {0} < 90; {0} += 40)",
                                                      "for (int {0} = 0; {0} < x % 3; ++{0})"})),
                    name);
    readable_.push_back(fmt::format("in[{} + x]", name));
    std::string body = lane_block(depth + 1);
    if (chance(40)) {
      const std::string test = one_of<std::string>({name + " > x", name + " == 1", "x == 0"});
      body += fmt::format("if ({}) {};\n", test, chance(50) ? "break" : "continue");
      body += lane_block(depth + 1);
    }
    readable_.pop_back();
    return header + " {\n" + body + "}\n";
  }

  std::string value(int depth) {
    const int kind = below(depth == 0 ? 6 : 11);
    if (kind == 0) return fmt::format("(unsigned){}", uniform_value());
    if (kind == 1) return one_of(readable_);
    if (kind == 2) return one_of(writable_);
    if (kind == 3) return own_element_;
    if (kind < 6) {
      const std::string array = one_of(arrays_);
      if (array == written_) return fmt::format("{}u", below(1000));
      const int offset = below(lanes_);
      return fmt::format("{}[({} + {}) % {}]", array, chance(70) ? "t" : "OWN(place)", offset,
                         lanes_);
    }
    const std::string a = value(depth - 1);
    const std::string b = value(depth - 1);
    return fmt::format(
        fmt::runtime(one_of<const char*>({"({0} + {1})", "({0} * {1})", "({0} - ({1} >> 2))",
                                          "mix({0}, {1})", "({0} & 4u ? {1} : 7u)"})),
        a, b);
  }

  std::mt19937 random_;
  int width_ = 0;
  int height_ = 0;
  int lanes_ = 0;
  bool is_flat_ = false;
  bool width_is_constant_ = false;
  bool has_open_widths_ = false;
  int names_ = 0;
  Names arrays_{"s0", "s1", "d0", "d1"};
  Names uniforms_{"g", "u", "host"};
  Names readable_{"(unsigned)t", "in[t]", "(unsigned)OWN(place)"};
  Names writable_{"OWN(e0)", "OWN(e1)", "OWN(row)[1]", "OWN(row)[t % 3]"};
  std::string written_;
  std::string own_element_;
};

}  // namespace

GeneratedKernel generate_kernel(const std::string& name, unsigned seed) {
  return Generator(seed).kernel(name);
}

}  // namespace kiln::test
