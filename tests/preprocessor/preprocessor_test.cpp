#include "okl/preprocessor.hpp"

#include <gtest/gtest.h>

#include <random>

#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/error.hpp"

namespace kiln::okl {
namespace {

using test::fails_with;

std::string run(const std::string& text, const PreprocessorOptions& options = {}) {
  return spell(preprocess({"k.okl", text}, options).tokens);
}

testing::AssertionResult refuses(const std::string& text,
                                 std::initializer_list<std::string_view> words,
                                 const PreprocessorOptions& options = {}) {
  return fails_with([&] { run(text, options); }, words);
}

bool holds(const std::string& condition) {
  return run("#if " + condition + "\nyes\n#endif") == "yes";
}

std::string repeat(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Lexer, TakesTheLongestToken) {
  EXPECT_EQ(run("a+++b<<=c->d...e::f@ g"), "a ++ + b <<= c -> d ... e :: f @ g");
  EXPECT_EQ(run("2e-30-.5E+3+0x3ULL+1'000+0x1p-2"), "2e-30 - .5E+3 + 0x3ULL + 1'000 + 0x1p-2");
  EXPECT_EQ(run(R"("a\"/*"L'\''/**/x//y)"), R"("a\"/*" L'\'' x)");
  EXPECT_EQ(run("a and not b"), "a && ! b");
}

TEST(Lexer, ReadsFilesAsEditorsSaveThem) {
  EXPECT_EQ(run("\xEF\xBB\xBF#define A 1 \\ \r\n + 2\r\n// caf\xC3\xA9\r\nA sp\\\nlit\rx"),
            "1 + 2 split x");
  EXPECT_EQ(run("a\\\r\nb\r\n/*\n*/__LINE__"), "ab 4");
  EXPECT_EQ(run(""), "");
}

TEST(Macros, DoNotExpandInsideThemselves) {
  EXPECT_EQ(run("#define p q + p\n#define q p * 2\np ; q"), "p * 2 + p ; q + p * 2");
  EXPECT_EQ(run("#define id(x) x\n#define n id(n)\nid(id(n))"), "n");
  EXPECT_EQ(run("#define id(x) x\nid(id)(3)"), "id ( 3 )");
}

TEST(Macros, TakeArgumentsFromBeyondTheirOwnExpansion) {
  EXPECT_EQ(run("#define sq(x) x*x\n#define op sq\nop\n(3) op + 1"), "3 * 3 sq + 1");
  EXPECT_EQ(run("#define APPLY(f,a) f a\n#define mix(x,y,z) x*y-z\nAPPLY(mix,(4,5,6))"),
            "4 * 5 - 6");
  EXPECT_EQ(run("#define f(x) [x]\nf(\n#if 0\n1\n#else\n2\n#endif\n)"), "[ 2 ]");
  EXPECT_EQ(run("#define none() 1\n#define obj (x)\nnone() obj"), "1 ( x )");
}

TEST(Macros, Stringize) {
  const std::string macros = "#define s(x) #x\n#define t(x) s(x)\n#define N 4\n";
  EXPECT_EQ(run(macros + "s(N) t(N) s() t(a N+N)"), R"("N" "4" "" "a 4+4")");
  EXPECT_EQ(run(macros + R"(s(  a  +/**/"\n" '"' ))"), R"("a + \"\\n\" '\"'")");
}

TEST(Macros, Paste) {
  const std::string macros = "#define j(a,b,c) a##b##c\n#define xy 7\n";
  EXPECT_EQ(run(macros + "j(x,,y) j(,,) j(1,e,3) j(p q,r,s t) j(<,<,=)"), "7 1e3 p qrs t <<=");
  EXPECT_TRUE(refuses(macros + "j(+,-,)", {"k.okl:3:1", "pasting '+' and '-'", "macro 'j'"}));
}

TEST(Macros, PasteByTheRuleOfCOrOfOcca) {
  const std::string text = "#define W lo\n#define N 7\n#define PICK(n) W##n\nPICK(7) PICK(N)";
  EXPECT_EQ(run(text), "W7 WN");
  EXPECT_EQ(run(text, {.expand_before_pasting = true}), "lo7 lo7");
  EXPECT_EQ(run("#define a a##b\na", {.expand_before_pasting = true}), "ab");
}

TEST(Macros, Variadic) {
  EXPECT_EQ(run("#define f(a,...) a:__VA_ARGS__\nf(1) f(1,2,(3,4))"), "1 : 1 : 2 , ( 3 , 4 )");
  EXPECT_EQ(run("#define E\n#define f(...) g(0 __VA_OPT__(,) __VA_ARGS__)\nf() f(E) f(1)"),
            "g ( 0 ) g ( 0 ) g ( 0 , 1 )");
  EXPECT_EQ(run("#define f(a,...) a##__VA_OPT__(x y)##z #__VA_OPT__(a)\nf(p) f(p,1)"),
            R"(pz "" px yz "p")");
  EXPECT_EQ(run("#define f(a,r...) g(a,##r)\nf(1) f(1,2)"), "g ( 1 ) g ( 1 , 2 )");
}

TEST(Macros, ComeFromOptions) {
  const PreprocessorOptions options{
      .defines = {{"N", "1"}, {"SQ(x)", "x*x"}, {"N", "(3)"}, {"LINES", "a\nb // c"}, {"E", ""}}};
  EXPECT_EQ(run("SQ(N) LINES E __OKL__", options), "( 3 ) * ( 3 ) a b 1");
  EXPECT_TRUE(refuses("", {"'a-b' is not a macro name"}, {.defines = {{"a-b", "1"}}}));
}

TEST(Macros, Computed) {
  EXPECT_EQ(run("#define L __LINE__\n\nL __FILE__ __COUNTER__ __COUNTER__"), R"(3 "k.okl" 0 1)");
  EXPECT_EQ(run("#line 40 \"u.c\"\n\n__LINE__ __FILE__"), R"(41 "u.c")");
}

TEST(Conditionals, TakeOneBranch) {
  EXPECT_EQ(run("#if LEVEL >= 1\na\n#else\nb\n#endif"), "b");
  EXPECT_EQ(run("#if 0\n#if 1/0\n#bad don't\n#else\na\n#endif\n#elif 1\nb\n#elif 1/0\nc\n#endif"),
            "b");
  EXPECT_EQ(run("#define A\n#ifndef A\na\n#elifdef A\nb\n#endif\n#undef A\n#ifdef A\nc\n#endif"),
            "b");
  EXPECT_EQ(run("#define A 0\n#define D defined(A)\n#if D && !defined B\na\n#endif"), "a");
}

TEST(Conditionals, FollowTheArithmeticOfC) {
  for (const char* condition :
       {"0xF0000000U>>28 == 15", "0x3ULL<<40 == 3298534883328", "0b110u == 6", "010 == 8",
        "-1 > 0u", "-1 < 0", "-7/2 == -3", "-7%2 == -1", "7%-2 == 1", "-8>>1 == -4", "1 || 1/0",
        "true", "(0 ? 1/0 : -1) < 0", "(1 ? -1 : 0u) > 0", "'a' == 97", "'\\n' == 10", "1+2*3 == 7",
        "not false and 1", "(-9223372036854775807-1) / -1"}) {
    EXPECT_TRUE(holds(condition)) << condition;
    EXPECT_FALSE(holds(std::string("!(") + condition + ")")) << condition;
  }
}

TEST(Conditionals, AgreeWithTheHostOnRandomOperands) {
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<long>(random() % 2001) - 1000; };
  for (int i = 0; i < 200; ++i) {
    const long a = draw(), b = draw(), c = draw() | 1;
    const long expected = (((a * b / c) - (a % c)) ^ (b & c)) + (a <= b ? a >> 2 : ~b);
    EXPECT_TRUE(
        holds(fmt::format("({0} * {1} / {2} - {0} % {2} ^ {1} & {2}) + "
                          "({0} <= {1} ? {0} >> 2 : ~{1}) == {3}",
                          a, b, c, expected)));
  }
}

TEST(Includes, FindHeadersInMemory) {
  const PreprocessorOptions options{
      .headers = {{"d/a.h", "#pragma once\na\n#include \"b.h\""}, {"d/b.h", "b"}, {"f.h", "f"}},
      .forced_includes = {"f.h"}};
  EXPECT_EQ(run("#define H <d/a.h>\n#include H\n#include \"d/a.h\"\nc", options), "f a b c");
  EXPECT_EQ(run("#if __has_include(<d/b.h>) && !__has_include(\"no.h\")\nx\n#endif", options),
            "f x");
}

TEST(Includes, LookBesideTheIncluderThenAlongThePaths) {
  const test::ScratchFolder near;
  const test::ScratchFolder far;
  const std::string near_header = near.write("a.h", "#pragma once\nnear");
  far.write("a.h", "far\n#include \"" + near_header + "\"");
  const SourceText source{near.path() + "/k.okl", "#include \"a.h\"\n#include <a.h>"};
  EXPECT_EQ(spell(preprocess(source, {.include_paths = {far.path()}}).tokens), "near far");
  EXPECT_TRUE(refuses("#include <.>", {"cannot find", "<.>"}, {.include_paths = {far.path()}}));
}

TEST(Includes, PassOverStandardHeaders) {
  const Preprocessed result = preprocess({"k", "#include <math.h>\n#include <cstdio>\nx"}, {});
  EXPECT_EQ(result.skipped_headers, (std::vector<std::string>{"<math.h>", "<cstdio>"}));
  EXPECT_TRUE(refuses("\n#include \"no.h\"", {"k.okl:2:10", "cannot find", "no.h"}));
  EXPECT_EQ(run("#include \"no.h\"\nx", {.allow_missing_headers = true}), "x");
}

TEST(Pragmas, ArriveExpandedOnce) {
  EXPECT_EQ(run("#define N N+1\na\n#pragma unroll 3*N\nb"), "a\n#pragma unroll 3 * N + 1\nb");
  EXPECT_EQ(run("#define P(x) _Pragma(#x) for\n#define N 2\nP(unroll N) b"),
            "#pragma unroll 2\nfor b");
}

TEST(Okl, AttributesMayStandInPragmasAndStrings) {
  EXPECT_EQ(run("#define N 4\n#pragma occa attributes @tile(N)\nfor"), "@ tile ( 4 ) for");
  EXPECT_EQ(run("OKL(\"@inner\"); for OKL(\"@shared\") int"), "@ inner for @ shared int");
}

TEST(Okl, DirectivesMayStandInMacros) {
  const std::string pick =
      R"x(#define PICK a @directive("#if N > 1") b @directive("#else") c @directive("#endif") d)x"
      "\nPICK e";
  EXPECT_EQ(run(pick, {.defines = {{"N", "2"}}}), "a b d e");
  EXPECT_EQ(run(pick), "a c d e");
  EXPECT_EQ(run(R"(OKL("#define A 1"); A OKL("#if 0"); x OKL("#endif"); y)"), "1 y");
  EXPECT_TRUE(refuses("@directive(\"if\")", {"k.okl:1:12", "starts with '#'"}));
  EXPECT_TRUE(refuses("@directive(2)", {"k.okl:1:2", "one string"}));
}

TEST(CanonicalText, DependsOnTokensAlone) {
  const auto key = [](const std::string& name, const std::string& text) {
    return preprocess({name, text}, {}).canonical_text();
  };
  EXPECT_EQ(key("a", "x+ /* c */ y"), key("b", "\nx + y"));
  EXPECT_NE(key("a", "x+ +y"), key("a", "x++y"));
  EXPECT_NE(key("a", "#pragma p\nq"), key("a", "#pragma p q"));
}

TEST(Errors, ShowTheLineTheMacrosAndTheIncludes) {
  const PreprocessorOptions options{.headers = {{"h.h", "#define BAD 1 $\n\tx = BAD;"}}};
  EXPECT_TRUE(refuses("\n#include \"h.h\"",
                      {"h.h:2:6: error: stray '$'\n  \tx = BAD;\n  \t    ^\n"
                       "h.h:1:15: note: expanded from macro 'BAD'\n",
                       "k.okl:2:10: note: included from here"},
                      options));
}

TEST(Errors, NameTheCauseAndThePlace) {
  EXPECT_TRUE(refuses("#if sizeof(char) < sizeof(double)\n#endif", {"k.okl:1:5", "sizeof"}));
  EXPECT_TRUE(refuses("#if 1.5\n#endif", {"k.okl:1:5", "floating"}));
  EXPECT_TRUE(refuses("#if 1/0\n#endif", {"k.okl:1:6", "division by zero"}));
  EXPECT_TRUE(refuses("#if 09\n#endif", {"k.okl:1:5", "not a valid integer"}));
  EXPECT_TRUE(refuses("#if\n#endif", {"k.okl:1:2", "expected a value"}));
  EXPECT_TRUE(refuses("\n#if 1", {"k.okl:2:2", "no #endif"}));
  EXPECT_TRUE(refuses("#else", {"k.okl:1:2", "#else without #if"}));
  EXPECT_TRUE(refuses("#if 0\n#else\n#elif 1", {"k.okl:3:2", "after #else"}));
  EXPECT_TRUE(refuses("#error N is odd", {"k.okl:1:2", "#error N is odd"}));
  EXPECT_TRUE(refuses("#defin X", {"unknown directive '#defin'"}));
  EXPECT_TRUE(refuses("#define f(a,a)", {"k.okl:1:13", "two parameters"}));
  EXPECT_TRUE(refuses("#define f(a) #b", {"k.okl:1:14", "parameter"}));
  EXPECT_TRUE(refuses("#define f ##b", {"k.okl:1:11", "each side"}));
  EXPECT_TRUE(refuses("#define f(a,b)\nf(1)", {"k.okl:2:1", "takes 2 arguments, but got 1"}));
  EXPECT_TRUE(refuses("#define f(a)\nf(1", {"k.okl:2:1", "closing ')'"}));
  EXPECT_TRUE(refuses("a /* b", {"k.okl:1:3", "never closed"}));
  EXPECT_TRUE(refuses("a \"b\n", {"k.okl:1:3", "not closed"}));
}

TEST(Warnings, AreCollected) {
  const Preprocessed result =
      preprocess({"k", "#warning slow\n#define A 1\n#define A 1\n#define A 2"}, {});
  ASSERT_EQ(result.warnings.size(), 2U);
  EXPECT_TRUE(result.warnings[0].starts_with("k:1:2: warning: #warning slow"));
  EXPECT_TRUE(result.warnings[1].starts_with("k:4:9: warning: macro 'A' is redefined"));
}

TEST(Leniency, TurnsOccasSlipsIntoWarnings) {
  const std::pair<std::string, std::string> cases[] = {
      {"#if 0 || (UNSET=1 && 2 > 1)\na\n#endif", "a"},
      {"#if 0.5f > 1/4.0 && -1.5 < -1\na\n#endif", "a"},
      {"a\n#if 0\nb", "a"},
      {"#define F(a, b) a b\nF(1, 2,) F(3, 4, )", "1 2 3 4"},
      {"#define F(a) a; \\  \\\n b\nF \\ (1) \\\tc", "1 ; b c"},
      {"#if 1 \\ && 1\na\n#endif", "a"},
      {"for (;;+x) y = (a; + b); +c;", "for ( ; ; + x ) y = ( a + b ) ; + c ;"}};
  for (const auto& [text, expected] : cases) {
    const Preprocessed result = preprocess({"k", text}, {.is_lenient = true});
    EXPECT_EQ(spell(result.tokens), expected);
    EXPECT_FALSE(result.warnings.empty()) << text;
  }
  EXPECT_TRUE(refuses("#if A=1\n#endif", {"k.okl:1:6", "'=='", "--occa"}));
  EXPECT_TRUE(refuses("#define F(a) a\nF(1,)", {"k.okl:2:1", "','", "--occa"}));
  EXPECT_TRUE(refuses("#define F(a) a\nF(1,2)", {"takes 1 argument"}, {.is_lenient = true}));
  EXPECT_TRUE(refuses("a \\ b", {"stray"}));
}

TEST(Limits, StopRunawayInput) {
  EXPECT_TRUE(refuses("#include <a>", {"nest deeper"}, {.headers = {{"a", "#include <a>"}}}));
  EXPECT_TRUE(refuses("#define f(x) x\n" + repeat("f(", 500) + repeat(")", 500), {"nest deeper"}));
  EXPECT_TRUE(refuses("#if " + repeat("(", 100'000), {"nests deeper"}));
  EXPECT_TRUE(refuses("#define A OKL(\"A\")\nA", {"limit"}));
  EXPECT_TRUE(
      refuses("#define d(x) x x\n" + repeat("d(", 60) + "1" + repeat(")", 60), {"limit of"}));
  EXPECT_TRUE(
      refuses("#define p(x) x##x\n#define d(x) p(x)\n" + repeat("d(", 60) + "a" + repeat(")", 60),
              {"limit of"}));
  PreprocessorOptions tree{.headers = {{"40", ""}}};
  for (int i = 0; i < 40; ++i) {
    tree.headers.push_back({std::to_string(i), repeat(fmt::format("#include <{}>\n", i + 1), 2)});
  }
  EXPECT_TRUE(refuses("#include <0>", {"includes", "limit"}, tree));
}

TEST(Limits, AdmitLongFiles) {
  const SourceText source{"k", "#define ONE 1\n" + repeat("acc += ONE;\n", 200'000)};
  EXPECT_EQ(preprocess(source, {}).tokens.size(), 800'001U);
}

TEST(Robustness, RandomTextGivesAFixedPointOrALocatedError) {
  const std::vector<std::string> pieces{"\n#define a ",
                                        "\n#define f(x,...) ",
                                        "\n#if ",
                                        "\n#else\n",
                                        "\n#endif\n",
                                        "\n",
                                        "\n",
                                        "a ",
                                        "f(",
                                        "x ",
                                        "(",
                                        ")",
                                        ")",
                                        ",",
                                        " ## ",
                                        "#x ",
                                        "__VA_OPT__(",
                                        "__VA_ARGS__ ",
                                        "1 ",
                                        "OKL(\"a\")",
                                        "\"s\"",
                                        "+"};
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    for (unsigned n = random() % 24; n > 0; --n) text += pieces[random() % pieces.size()];
    try {
      const std::string once = run("; " + text);
      EXPECT_EQ(run(once), once) << text;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("k.okl:")) << error.what();
    }
  }
}

}  // namespace
}  // namespace kiln::okl
