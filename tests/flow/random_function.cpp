#include "flow/random_function.hpp"

#include <algorithm>
#include <random>
#include <vector>

namespace kiln::test {
namespace {

constexpr const char* helpers = R"(
typedef struct { real a; int n; real b[2]; } Pair;
const real table[3] = {0.25, -0.5, 0.75};
inline real blend(real x, real y) { x *= 0.5; return x + sin(y); }
inline Pair pair_of(real x, real y) { const Pair p = {x * y, 2, {x, 0.5}}; return p; }
inline real weigh(Pair p) { return tanh(p.a + p.n * p.b[0] * p.b[1]); }
inline real product(const real* x, const real* y) { return sin(x[0] * y[0] + x[1] * y[1]); }
inline void exchange(real& x, real& y) { const real old = x; x = y; y = old; }
inline real* second(real* x) { return x + 1; }
)";

/// In a pattern, E stands for an expression, V for a variable and S for a statement.
class Writer {
 public:
  Writer(unsigned seed, bool is_straight) : random_(seed) {
    if (is_straight) return;
    statements_.insert(
        statements_.end(),
        {"if (E > E) { S } else { S }", "if (E > 0 && (V = E) < 0.5) { S }",
         "for (real t = tanh(E); t < 1; t += cos(E) + 2) { if (t < 0) continue; V = t; }",
         "{ int n = 0; do { S } while (++n < 2 && (V = E) > 0); }",
         "switch ((int)(1.5 + sin(E))) { case 0: S case 1: S break; default: S }",
         "{ real* p = E > 0 ? w : &s.a; *p = E; }", "w[E > 0] = E;",
         "{ const real* p = E > 0 ? w : (E > 0 ? c : table); V = p[1]; }"});
    expressions_.emplace_back("(E > 0 ? blend(E, E) : E * E)");
  }

  std::string function() {
    return helpers + expand(
                         "inline void f(const real* u, const real* c, real* v) {\n"
                         "  real w[3] = {u[0], c[0] * u[1]}, x = u[2], y = c[1];\n"
                         "  Pair s = pair_of(u[3], c[2]);\n  S\n  S\n  S\n  S\n  S\n"
                         "  v[0] = w[0] + w[2] * x;\n  v[1] = w[1] - y;\n  v[2] = weigh(s);\n"
                         "  v[3] = E;\n}\n",
                         4);
  }

 private:
  const std::string& any(const std::vector<std::string>& from) {
    return from[random_() % from.size()];
  }

  std::string expand(const std::string& pattern, int depth) {
    std::string text;
    for (const char c : pattern) {
      if (c == 'V' || (c == 'E' && depth <= 0 && random_() % 3 > 0)) {
        text += any(variables_);
      } else if (c == 'E') {
        text += depth <= 0 ? any(leaves_) : expand(any(expressions_), std::min(depth, 2) - 1);
      } else if (c == 'S') {
        text += expand(depth <= 2 ? "V = E;" : any(statements_), depth - 1);
      } else {
        text += c;
      }
    }
    return text;
  }

  std::mt19937 random_;
  std::vector<std::string> variables_{"w[0]", "w[1]", "w[2]", "x", "y", "s.a", "s.b[1]"};
  std::vector<std::string> leaves_{"u[1]", "u[3]", "c[0]", "c[3]", "0.75", "table[1]"};
  std::vector<std::string> expressions_{"(E + E)",
                                        "(E - E)",
                                        "(E * E)",
                                        "(-E)",
                                        "cos(E)",
                                        "(E / (2 + sin(E)))",
                                        "atan(E)",
                                        "blend(E, E)",
                                        "product(w, c)",
                                        "product(u, s.b)",
                                        "weigh(pair_of(E, E))",
                                        "(E > 0.1 ? E : E)"};
  std::vector<std::string> statements_{
      "V = E;",
      "V += E;",
      "V *= sin(E);",
      "V /= 2 + cos(E);",
      "{ const real old = V++; V -= old; }",
      "s = pair_of(E, E);",
      "exchange(V, V);",
      "*second(w) = E;",
      "{ real& r = V; r = E; }",
      "for (int i = 0; i < 3; ++i) { w[i] = sin(w[(i + 1) % 3] * E); if (i == 1) break; }",
      "for (int i = 0; i < 2; ++i) { S }",
      "{ real* p = w; *p++ = sin(x); *p = cos(y * x); }"};
};

}  // namespace

std::string random_function(unsigned seed, bool is_straight) {
  return Writer(seed, is_straight).function();
}

}  // namespace kiln::test
