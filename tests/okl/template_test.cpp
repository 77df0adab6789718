#include <fmt/core.h>

#include "common/devices.hpp"
#include "common/errors.hpp"

namespace kiln::test {
namespace {

const char* const path = "tests/okl/kernels/templates.okl";
const std::vector<double> expected{24,    266,    4.5,  104, 32.5, 655, 8312,
                                   78.75, 514321, 1221, 129, 2.5,  1.5, 0.5};

class Templates : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Templates);

TEST_P(Templates, MeanWhatTheyMeanInCpp) {
  const auto out = device().upload(std::vector<double>(expected.size()));
  device().build(path, "templates")(out);
  EXPECT_EQ(out.download(), expected);
}

TEST(TemplatesInCpp, GiveTheExpectedValues) {
  const Device host("serial");
  const auto out = host.upload(std::vector<double>(expected.size()));
  host.build(Source::from_file(path), "templates", {.language = Language::native})
      .launch({}, std::array<Argument, 1>{out});
  EXPECT_EQ(out.download(), expected);
}

/// `before` is on line 1, and `call` on line 3.
Source using_template(std::string_view before, std::string_view call) {
  return {"k.okl",
          fmt::format("{}\n@kernel void k(int n, double* y) {{ for (int i = 0; i < n; ++i; "
                      "@tile(4, @outer, @inner))\ny[i] = {}; }}",
                      before, call)};
}

testing::AssertionResult refused(std::string_view before, std::string_view call,
                                 std::initializer_list<std::string_view> words) {
  return fails_with([&] { (void)translate(using_template(before, call), {}, "cuda"); }, words);
}

TEST(TemplateErrors, NameTheCauseAndThePlace) {
  const std::string templates =
      "template <int N> int number() { return N; }"
      "template <char C> int letter() { return C; }"
      "template <class T> T larger(T a, T b) { return a < b ? b : a; }"
      "template <class T> T first(T* p) { return *p; }"
      "template <class T> int tie(T, int) { return 1; }"
      "template <class T> int tie(int, T) { return 2; }"
      "template <class T> int undefined(T);";
  const std::vector<std::pair<const char*, const char*>> calls{
      {"number()", "nothing says what 'N' is"},
      {"number<n>()", "'n' is only known at run time"},
      {"number<1.5>()", "must be a constant integer"},
      {"number<int>()", "'N' must be a constant, not 'int'"},
      {"number<1, 2>()", "it has 1 template parameter(s), not 2"},
      {"number<1>(2)", "it takes 0 argument(s), not 1"},
      {"number<1>", "expected '('"},
      {"number", "'number' is not a value"},
      {"letter<300>()", "cannot hold 300"},
      {"larger<2>(1, 1)", "'T' must be a type, not '2'"},
      {"larger(1, 2.0)", "'T' would be both 'int' and 'double'"},
      {"first(1.0)", "argument 1 cannot be 'double'"},
      {"tie(1, 1)", "equally"},
      {"undefined(1)", "'undefined'"}};
  for (const auto& [call, message] : calls) {
    EXPECT_TRUE(refused(templates, call, {"k.okl:3:", message, "^"})) << call;
  }
  const std::vector<std::pair<const char*, const char*>> declarations{
      {"template <class T> struct S { T x; };", "only a function can be a template"},
      {"template <class T> const T pi = 3;", "only a function can be a template"},
      {"template <class T> using P = T*;", "only a function can be a template"},
      {"template <class... T> void f();", "no parameter packs"},
      {"template <double X> void f();", "a type, an integer or a bool"},
      {"template <int N> @kernel void f() {}", "a kernel cannot be a template"},
      {"template <int N> void f() {} template <int M> void f() {}", "already defined"},
      {"template <int N> void f(); template <int N = 1> void f() {}", "first declaration"},
      {"template <int N> void f() {} template <> int f<1>() {}", "no template 'f' has"},
      {"template <int N> void f() {} void g() { f<1>(); } template <> void f<1>() {}",
       "'f<1>' is specialised after its use"},
      {"template <int N> void f() { g(); } void g() { f<1>(); }", "declared before"}};
  for (const auto& [declaration, message] : declarations) {
    EXPECT_TRUE(refused(declaration, "0", {"k.okl:1:", message, "^"})) << declaration;
  }
}

TEST(TemplateErrors, InAnInstanceNameTheUsesThatLedThere) {
  EXPECT_TRUE(refused(
      "template <class T> T inner(T x) { return x % 2; } "
      "template <bool B, class T> T outer(T x) { return inner(x); }",
      "outer<true>(1) + outer<false>(1.0)",
      {"k.okl:1:44: error: cannot apply '%'", "k.okl:1:100: note: in 'inner<double>', used here",
       "k.okl:3:25: note: in 'outer<false, double>', used here"}));
}

TEST(TemplateLimits, AreReachedQuicklyAndNotBefore) {
  const std::string chain =
      "template <int N> int f() { if constexpr (N > 0) return f<N - 1>(); else return 0; }";
  EXPECT_NO_THROW((void)translate(using_template(chain, "f<60>()"), {}, "cuda"));
  EXPECT_TRUE(refused(chain, "f<64>()", {"k.okl:1:", "more than 64 deep", "in 'f<1>'"}));
  EXPECT_TRUE(refused("template <int N> auto f() { return f<N + 1>(); }", "f<0>()", {"deep"}));
  const std::string tree = "template <long N> int f() { return f<2 * N>() + f<2 * N + 1>();";
  EXPECT_TRUE(refused(tree + "}", "f<1>()", {"k.okl:1:", "more than 10000 instances"}));
  EXPECT_TRUE(refused(tree + "if constexpr (false) {" + std::string(100'000, ';') + "}}", "f<1>()",
                      {"more than 4000000 tokens"}));
}

}  // namespace
}  // namespace kiln::test
