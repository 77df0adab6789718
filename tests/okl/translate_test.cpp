#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/error.hpp"

namespace kiln::test {
namespace {

/// A kernel whose body starts on line 2.
Source kernel(std::string_view body, std::string_view before = "") {
  return {"k.okl", fmt::format("{}@kernel void k(int n, @restrict const double* x, "
                               "@restrict double* y) {{\n{}\n}}",
                               before, body)};
}

std::string in_group(std::string_view body) {
  return fmt::format("for (int b = 0; b < n; ++b; @outer) {{ {} }}", body);
}

std::string in_lane(std::string_view body) {
  return in_group(fmt::format("for (int t = 0; t < 8; ++t; @inner) {{ {} }}", body));
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

testing::AssertionResult refused(const Source& source,
                                 std::initializer_list<std::string_view> words,
                                 std::string_view dialect = "cuda") {
  return fails_with([&] { (void)translate(source, {}, dialect); }, words);
}

TEST(Errors, NameTheCauseAndThePlace) {
  const std::string lanes = "for (int t = 0; t < 8; ++t; @inner)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"for (int b; b < 2; ++b; @outer) {}",
       "k.okl:2:10: error: a parallel loop must give its counter"},
      {"for (int b = 0; b != n; ++b; @outer) {}", "must compare its bare counter"},
      {"for (int b = 1; b < n; b *= 2; @outer) {}", "must step its counter"},
      {"for (int b = 0; b < n; --b; @outer) {}", "must step towards its bound"},
      {"for (int b = 0; b < x[0] > 0; ++b; @outer) {}", "must compare"},
      {"for (int b = 0; b < (int)x[0]; ++b; @outer) {}", "cannot read device memory"},
      {lanes + "{}", "must be inside an @outer loop"},
      {"@shared int s[4];" + in_lane(""), "declare 's' inside an @outer loop"},
      {in_group("@shared int s[n];"), "'n' is only known at run time"},
      {in_group("@exclusive int e; y[0] = e;"), "'e' is @exclusive"},
      {in_group("double sum = 0;" + lanes + " sum += x[t]; y[b] = sum;"), "which is a race"},
      {in_group("@exclusive int e; for (int t = 0; t < b; ++t; @inner) e = t;"), "@max_inner_dims"},
      {in_group("@shared double s[8]; copy_async(s, x, 8);"), "wait_copies"},
      {in_lane("for (int c = 0; c < 2; ++c; @outer) {}"), "cannot be inside an @inner loop"},
      {in_lane("if (t) break;"), "cannot jump out of an @"},
      {in_lane("return;"), "cannot jump out of an @"},
      {in_lane("t++;"), "cannot change its counter 't'"},
      {in_lane("for (int i = 0; i < t; ++i) { @barrier; }"), "the same for every iteration"},
      {in_lane("@atomic { y[0] += y[1]; y[1] = 0; }"), "cannot do this atomically"},
      {in_lane("y[t] = sub_group_sum(x[t], 3);"), "width"},
      {in_lane("y[t] = z;"), "'z' is not declared"},
      {in_lane("x[t] = 1;"), "'x', which is const"},
      {in_lane("real r;"), "unknown type 'real'"},
      {in_lane("y[0.5] = 1;"), "an index must be an integer"},
      {in_lane("float* f = y;"), "cannot convert 'double*' to 'float*'"},
      {in_lane("int a[2] = {1, 2, 3};"), "too many values"},
      {in_lane("y[0] = sqrt(1, 2);"), "'sqrt' takes 1"},
      {in_lane("@global int g;"), "unknown attribute '@global'"},
      {in_lane("y[0] = 1"), "expected ';'"},
      {in_lane("_Pragma(\"pack(1)\") struct S { char c; int i; };"), "packed"},
      {"for (int i = 0; i < n; ++i; @collapse(2)) for (int j = 0; j < i; ++j) {}",
       "cannot depend on 'i'"},
  };
  for (const auto& [body, message] : cases) {
    EXPECT_TRUE(refused(kernel(body), {"k.okl:2:", message, "^"})) << body;
  }
  EXPECT_TRUE(refused({"k.okl", "@kernel fill(int* o) {}\nvoid other() {}"}, {"k.okl:1:", "void"}));
  EXPECT_TRUE(refused({"k.okl", "#if sizeof(char) < sizeof(double)\n#endif"}, {"k.okl:1:"}));
  EXPECT_TRUE(refused({"k.okl", "int f();"}, {"no @kernel"}));
  EXPECT_TRUE(
      refused(kernel(in_lane("y[0] = f(t);"), "int f(int i) { return f(i); }"), {"recurse"}));
}

TEST(Errors, DeepNestingIsRefused) {
  for (const std::string& body :
       {repeated("{", 100'000), "y[0] = " + repeated("(", 100'000),
        "y[0] = " + repeated("-", 99'999), "y[0] = t" + repeated(" + t", 100'000) + ";",
        "int " + repeated("*", 100'000) + "p;", "int a" + repeated("[1]", 100'000) + ";",
        repeated("if (t) ", 100'000)}) {
    EXPECT_TRUE(refused(kernel(in_lane(body)), {"k.okl:2:", "deep"})) << body.substr(0, 20);
  }
}

TEST(Limits, ALongKernelRuns) {
  const Device device("serial");
  const auto y = device.upload(std::vector<double>(8));
  const Source source =
      kernel(in_lane("int acc = 0;\n" + repeated("acc += 1;\n", 50'000) + "y[t] = acc;"));
  EXPECT_EQ(occurrences(translate(source, {}, "cuda").text, "acc += 1;"), 50'000);
  device.build(source, "k")(1, Memory(), y);
  EXPECT_EQ(y.download()[7], 50'000);
}

TEST(Cuda, AddsNothingThatAHandWrittenKernelLacks) {
  const Source source = kernel(in_group(R"(
    @shared double s[4][8];
    for (int j = 0; j < 4; ++j; @inner) for (int i = 0; i < 8; ++i; @inner) s[j][i] = x[8 * j + i];
    for (int j = 0; j < 4; ++j; @inner) for (int i = 0; i < 8; ++i; @inner) y[8 * j + i] = s[3 - j][i];
  )"));
  const std::string text = translate(source, {}, "cuda").text;
  EXPECT_EQ(occurrences(text, "__launch_bounds__(32)"), 1) << text;
  EXPECT_EQ(occurrences(text, "__syncthreads"), 1);
  EXPECT_EQ(occurrences(text, "if ("), 0);
  EXPECT_EQ(
      occurrences(translate(source, {.implicit_barriers = false}, "cuda").text, "__syncthreads"),
      0);
}

TEST(Cuda, AVariableThatEveryThreadSetsStaysItsOwn) {
  const std::string lanes = "for (int t = 0; t < 8; ++t; @inner)";
  const auto shared_count = [&](const std::string& store, const std::string& more = "") {
    const Source source =
        kernel(in_group("double r[2];" + more + lanes + store + lanes + "y[t] = r[1];"));
    return occurrences(translate(source, {}, "cuda").text, "__shared__");
  };
  EXPECT_EQ(shared_count("for (int i = 0; i < 2; ++i) r[i] = x[t];"), 0);
  EXPECT_EQ(shared_count("if (t < 2) r[t] = x[t];"), 1);
  EXPECT_EQ(shared_count("if (t < 1) r[1] = x[t];"), 1);
  EXPECT_EQ(shared_count("{ i = t; if (i < 2) r[i] = x[t]; }", "int i;"), 1);
}

TEST(Pocl, GetsNoBarrierUnlessAKernelAsksForItsThread) {
  const auto barriers = [](const std::string& value, std::string_view dialect) {
    const std::string lanes = "for (int t = 0; t < n; ++t; @inner)";
    const Source source =
        kernel(in_group(lanes + "y[t] =" + value + ";" + lanes + "y[n + t] = y[0];"));
    return occurrences(translate(source, {}, dialect).text, "barrier(");
  };
  EXPECT_EQ(barriers("t", "opencl"), 1);
  EXPECT_EQ(barriers("t", "pocl"), 0);
  EXPECT_EQ(barriers("get_local_id(0)", "pocl"), 1);
}

TEST(Cuda, UsesMatrixUnitsOnlyWhereEveryThreadArrives) {
  const std::string product = "sub_group_multiply(x, 4, 4, y, 4 * t, 1);";
  EXPECT_EQ(occurrences(translate(kernel(in_lane(product)), {}, "cuda").text, "mma.sync"), 1);
  EXPECT_EQ(
      occurrences(translate(kernel(in_lane("if (t < n)" + product)), {}, "cuda").text, "mma.sync"),
      0);
}

TEST(Cuda, TheLanguageTestsCompile) {
  const std::string target = "cuda:sm_90";
  try {
    for (const char* path : {"tests/okl/kernels/loops.okl", "tests/okl/kernels/c.okl"}) {
      EXPECT_GT(
          compile(Source::from_file(path), {.defines = {{"THIRD", 0.3}}}, target).kernels.size(),
          5U);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected(target)) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

/// The program, without white space, just before and just after the first run of a pass.
std::pair<std::string, std::string> around(std::string_view pass, const std::string& body,
                                           std::string_view dialect) {
  std::pair<std::string, std::string> texts;
  (void)translate(kernel(body), {}, dialect, [&](std::string_view name, std::string_view dumped) {
    std::string text(dumped);
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    if (texts.second.empty()) (name == pass ? texts.second : texts.first) = text;
  });
  return texts;
}

TEST(Passes, EachMakesItsChange) {
  struct Case {
    const char* pass;
    const char* dialect;
    std::string body;
    std::string made;
  };
  const std::string lanes = "for (int t = 0; t < 8; ++t; @inner)";
  const std::string tiled = "for (int i = 0; i < n; ++i; @tile(64, @outer, @inner)) y[i] = x[i];";
  const std::vector<Case> cases{
      {"expand-tiles", "cuda", tiled,
       "if (i_in_tile < n - i_tile) { const int i = i_tile + i_in_tile;"},
      {"normalize-loops", "cuda", "for (int b = 9; b > 0; b -= 2; @outer) y[b] = 0;",
       "b_index < 5; ++b_index; @outer) { const int b = 9 - b_index * 2;"},
      {"isolate-writes", "cuda", in_group("y[b] = 0;" + lanes + "{}"),
       "once < 1; ++once; @inner) { y[b] = 0; }"},
      {"insert-barriers", "cuda",
       in_group("@shared int s[8];" + lanes + "s[t] = t;" + lanes + "y[t] = s[7 - t];"),
       "s[t] = t; } @barrier(\"local\"); for"},
      {"insert-barriers", "cuda", in_group(lanes + "y[t] = t;" + lanes + "y[t + 8] = y[7 - t];"),
       "} @barrier; for"},
      {"split-at-barriers", "cpu", in_lane("double v = y[t]; @barrier; y[7 - t] = v;"),
       "@exclusive double v;"},
      {"split-at-barriers", "cpu", in_lane("y[t] = group_sum(x[t]);"),
       "} const double collected = group_sum(operand); for"},
      {"propagate-exclusives", "cpu",
       in_group("@exclusive int e;" + lanes + "e = 8 * b + t;" + lanes + "y[e] = 1;"),
       "y[8 * b + t] = 1;"},
      {"propagate-exclusives", "cpu",
       in_group("@exclusive int e;" + lanes + "if (t < n) e = x[t];" + lanes + "y[t] = e;"),
       "y[t] = (int)(t < n ? x[t] : 0);"},
      {"fuse-inner-loops", "cpu",
       in_group("@exclusive double e;" + lanes + "e = x[t];" + lanes + "y[t] = e;"),
       "{ double e; e = x[t]; y[t] = e; }"},
      {"expand-exclusives", "cpu",
       in_group("@exclusive double e[3];" + lanes + "e[2] = x[t]; @barrier;" + lanes +
                "y[t] = e[2];"),
       "y[t] = e[2][t];"},
      {"transpose-reads", "cpu",
       in_group("@shared double s[8][2];" + lanes +
                "for (int m = 0; m < 64; ++m) y[t] += s[t][m % 2];"),
       "y[t] += s_2[m % 2][t];"},
      {"hoist-invariants", "cpu", in_lane("const double a = x[b]; y[t] = a;"),
       "const double a = x[b]; for (int t"},
      {"drop-guards", "cpu", tiled, "i_in_tile < length; ++i_in_tile; @inner(0)) { const int i"},
      {"interchange-loops", "cpu",
       in_lane("double s = 0; for (int m = 0; m < n; ++m) s += x[8 * m + t]; y[t] = s;"),
       "++m) { for (int t = 0; t < 8; ++t; @inner) { s[t] += x[8 * m + t]; } }"},
      {"vectorize-lanes", "cpu", in_lane("y[t] = x[t];"), "++t; @simd)"},
  };
  for (Case each : cases) {
    std::erase(each.made, ' ');
    const auto [before, after] = around(each.pass, each.body, each.dialect);
    EXPECT_EQ(occurrences(before, each.made), 0) << each.pass << " was given\n" << before;
    EXPECT_EQ(occurrences(after, each.made), 1) << each.pass << " made\n" << after;
  }
}

TEST(Passes, OnlyAGpuUnrollsALoopAroundInnerLoops) {
  const Source slices = kernel(in_group(R"(
    #pragma unroll 7
    for (int k = 0; k < 7; ++k) for (int t = 0; t < 8; ++t; @inner) y[8 * b + t] += x[k];)"));
  EXPECT_NE(translate(slices, {}, "cuda").text.find("unroll 7"), std::string::npos);
  EXPECT_EQ(translate(slices, {}, "serial").text.find("unroll 7"), std::string::npos);
}

TEST(Passes, ExplainWhatRunsInLanesAndWhatDoesNot) {
  const std::map<std::string, std::string> cases{
      {"y[t] = x[t];", "k.okl:2: vectorised"},
      {"@atomic y[t / 2] += x[t];", "k.okl:2: not vectorised: it makes atomic updates"},
      {"y[b] += x[t];", "k.okl:2: not vectorised: its iterations write the same place on line 2"},
  };
  for (const auto& [body, wanted] : cases) {
    const auto lines = translate(kernel(in_lane(body)), {}, "cpu").explanations;
    ASSERT_EQ(lines.size(), 1U) << body;
    EXPECT_TRUE(lines[0].starts_with(wanted)) << lines[0];
  }
  EXPECT_TRUE(
      fails_with([] { (void)translate(kernel(in_lane("")), {.disabled_passes = {"fuse"}}, "cpu"); },
                 {"'fuse'", "fuse-inner-loops"}));
}

}  // namespace
}  // namespace kiln::test
