// When a QFunction's text stands in for its compiled function.
#include <chrono>
#include <filesystem>

#include "common/command.hpp"
#include "common/scratch.hpp"
#include "fixture.hpp"

namespace kiln::test {
namespace {

/// Files that date from before this program was built.
class OldFiles : public ScratchFolder {
 public:
  std::string put(const std::string& name, const std::string& text) const {
    std::string file = write(name, text);
    std::filesystem::last_write_time(
        file, std::filesystem::last_write_time("/proc/self/exe") - std::chrono::hours(1));
    return file;
  }
};

/// A QFunction `f` that runs `statement`, and then multiplies by `factor`.
std::string times(const std::string& factor, const std::string& statement = "") {
  return "\nCEED_QFUNCTION(f)(void* c, CeedInt Q, const double* const* in, double* const* out) "
         "{\n" +
         statement + "\nfor (CeedInt i = 0; i < Q; ++i) out[0][i] = (" + factor +
         ") * in[0][i];\nreturn 0;\n}\n";
}

/// The compiled function multiplies by 5 and every text by 2, so the factor shows which one ran.
double factor_with(Client& c, const std::string& place) {
  const ScopedVariable at_any_size("KILN_FUSE", "always");
  double context = 0;
  return c.apply(c.on_three_values(c.pointwise(by_five, place, &context)), {1, 1, 1}).at(0);
}

TEST(CeedInlining, AFileThatDependsOnNothingElseIsInlined) {
  const OldFiles folder;
  Client c("/cpu/self");
  folder.put("pi.h", "#ifndef M_PI\n#define M_PI 3.14159265358979323846\n#endif\n");
  folder.put(
      "two.h",
      "// A guard\n#ifndef TWO_H\n#define TWO_H\n#define DIM 2\n#if DIM == 2 && defined(DIM)\n"
      "static const double two[] = {DIM};\n#endif\n#endif\n");
  folder.put("set.h",
             "#if !defined(SET_H)\n#define SET_H 1\n#include \"./two.h\"\n"
             "CEED_QFUNCTION_HELPER void set(double* to) { *to = sqrt(two[0] * 2); }\n#endif");
  folder.put(
      "all.h",
      "\xEF\xBB\xBF#include <ceed.h>\r\n#ifndef CEED_RUNNING_JIT_PASS\r\n#include <math.h>\r\n"
      "#endif\r\n#include \"two.h\"\r\n#include \"set.h\"\r\n#include \"pi.h\"\r\n"
      "static double unused;" +
          times("k * floor(M_PI / abs(-3))", "double k; set(&k);") + "// No last line end");
  CeedAddJitSourceRoot(c.ceed, folder.path().c_str());
  EXPECT_EQ(factor_with(c, "all.h:f"), 2);
}

TEST(CeedInlining, TheCompiledFunctionServesWhereTheBuildOrTheProgramHasASay) {
  const OldFiles folder;
  Client c("/cpu/self");
  CeedAddJitDefine(c.ceed, "JIT_K=2");
  folder.put("default.h", "#ifndef K\n#define K 2\n#endif\n");
  folder.put("constants.h", "#pragma once\n#define K 2\n");
  folder.put("choice.h", "#ifndef FAST\n#define FAST\nenum { k = 2 };\n#else\nenum { k };\n#endif");
  for (const std::string& text : {
           "#ifndef K\n#define K 2\n#endif" + times("K"),
           "#ifdef FLAG\n#endif" + times("2"),
           "#if LEVEL > 1\n#endif" + times("2"),
           "#if 0\n#elif defined FLAG\n#endif" + times("2"),
           "#define LEVEL OTHER\n#if LEVEL\n#endif" + times("2"),
           "#if 0\n#define FLAG\n#endif\n#ifdef FLAG\n#endif" + times("2"),
           "#ifndef M_PI\n#define M_PI 2.0\n#endif" + times("M_PI"),
           "#ifndef HAS_K\n#define HAS_K\nenum { k = 2 };\n#endif" + times("k"),
           "#include \"default.h\"" + times("K"),
           "#include \"constants.h\"" + times("K"),
           "#include \"choice.h\"" + times("k"),
           "#ifdef CEED_RUNNING_JIT_PASS\nconst\n#endif\nstatic double k = 2;" + times("k"),
           "static double k = 2;" + times("k"),
           "static double k = 2; static const double* const p = &k;" + times("*p"),
           "static double k[] = {2}; static double get(void) { return k[0]; }" + times("get()"),
           "extern double k;" + times("2 + k"),
           "double get(void);" + times("get()"),
           times("JIT_K"),
           times("k"),
           times("max(2, in[0][i])"),
           times("abs(2 * in[0][i])"),
           times("1 + (1.0L + 1e-18L > 1.0L)"),
           times("sqrt((float)(4 * in[0][i]))"),
           times("2", "static int calls; ++calls;"),
           times("2", "if (in[0][0] > 9) printf(\"large\");"),
           times("2", "if (in[0][0] > 9) *(double*)c = 1;"),
           "static void note(double* to) { ++*to; }" +
               times("2", "if (in[0][0] > 9) note(*(double**)c);"),
           std::string("class Unknown;"),
       }) {
    EXPECT_EQ(factor_with(c, folder.put("q.h", text) + ":f"), 5) << text;
  }
}

TEST(CeedInlining, TheCompiledFunctionServesIfAFileIsMissingOrHasChanged) {
  const OldFiles folder;
  Client c("/cpu/self");
  folder.write("new.h", "enum { k = 2 };");
  for (const std::string& place :
       {std::string(), folder.path() + "/absent.h:f", folder.write("edited.h", times("2")) + ":f",
        folder.put("old.h", "#include \"new.h\"" + times("k")) + ":f",
        folder.put("broken.h", "#include \"absent.h\"" + times("2")) + ":f"}) {
    EXPECT_EQ(factor_with(c, place), 5) << place;
  }
}

TEST(CeedInlining, AnEditDuringTheRunChangesNoLaterKernel) {
  const ScopedVariable at_any_size("KILN_FUSE", "always");
  const OldFiles folder;
  Client c("/cpu/self");
  folder.put("k.h", "enum { k = 2 };");
  CeedQFunction function =
      c.pointwise(by_five, folder.put("q.h", "#include \"k.h\"" + times("k")) + ":f");
  EXPECT_EQ(c.apply(c.on_three_values(function), {1, 2, 3}), (Numbers{2, 4, 6}));
  folder.write("k.h", "enum { k = 3 };");
  EXPECT_EQ(c.apply(c.on_three_values(function), {1, 2, 3}), (Numbers{2, 4, 6}));
}

TEST(CeedInlining, AGpuAlwaysInlinesAndHasTheJitDefines) {
  const ScratchFolder folder;
  Client c("/kiln/check");
  CeedAddJitDefine(c.ceed, "K=2");
  EXPECT_EQ(
      factor_with(c, folder.write("q.h", "#ifndef K\n#define K 1\n#endif" + times("K")) + ":f"), 2);
}

TEST(CeedInlining, TheCompiledFunctionSeesTheCallersDataAlone) {
  static Numbers seen;
  const auto note = [](void*, CeedInt Q, const double* const* in, double* const* out) {
    seen.insert(seen.end(), in[0], in[0] + Q);
    std::copy_n(in[0], Q, out[0]);
    return 0;
  };
  const OldFiles folder;
  Client c("/cpu/self");
  seen.clear();
  const std::string file = folder.put("q.h", "#ifdef FLAG\n#endif" + times("2"));
  c.apply(c.on_three_values(c.pointwise(note, file + ":f")), {0, 1, 2});
  EXPECT_EQ(seen, (Numbers{0, 1, 2}));
}

TEST(CeedInlining, OnALargeMeshTheCompiledFunctionSeesEachPointOnce) {
  // Squares of side 2 that share no node, in a count that leaves the last SIMD batch short.
  constexpr CeedInt elements = 515, size = 4 * elements;
  static int seen = 0;
  const auto form = [](void*, CeedInt Q, const double* const* in, double* const* out) {
    for (CeedInt i = 0; i < Q; ++i, ++seen) {
      out[0][i] = in[1][i] * (in[0][i] * in[2][i] + in[0][Q + i] * in[2][Q + i]);
      out[1][i] = in[2][Q + i];
    }
    return 0;
  };
  Client c("/cpu/self");
  std::vector<CeedInt> offsets(size);
  Numbers u(size), wind(std::size_t{2} * size), expected(size), copied(size);
  for (CeedInt i = 0; i < size; ++i) {
    const int e = i / 4;
    offsets[i] = i;
    u[i] = 3 * (2 * (i % 2)) + 5 * (2 * (i / 2 % 2));
    wind[8 * e + i % 4] = e;
    wind[8 * e + 4 + i % 4] = copied[i] = 1 - e;
    expected[i] = 3 * e + 5 * (1 - e);
  }
  auto* function = c.make<CeedQFunction>(CeedQFunctionCreateInterior, 1, +form, "");
  CeedQFunctionAddInput(function, "du", 2, CEED_EVAL_GRAD);
  CeedQFunctionAddInput(function, "w", 1, CEED_EVAL_WEIGHT);
  CeedQFunctionAddInput(function, "wind", 2, CEED_EVAL_NONE);
  CeedQFunctionAddOutput(function, "v", 1, CEED_EVAL_INTERP);
  CeedQFunctionAddOutput(function, "copy", 1, CEED_EVAL_NONE);
  CeedElemRestriction nodes = c.indexed(offsets, 4, size);
  CeedBasis basis = c.lagrange(2, 2, 2);
  CeedVector copy = c.blank(size);
  CeedOperator op =
      c.with_fields(function, {{"du", nodes, basis},
                               {"w", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE},
                               {"wind", c.stored(elements, 4, 2), CEED_BASIS_NONE, c.vector(wind)},
                               {"v", nodes, basis},
                               {"copy", c.stored(elements, 4), CEED_BASIS_NONE, copy}});
  seen = 0;
  EXPECT_TRUE(near(c.apply(op, u), expected));
  EXPECT_EQ(seen, size);
  EXPECT_TRUE(near(Client::read(copy), copied));
  CeedVector sum = c.vector(expected);
  CeedOperatorApplyAdd(op, c.vector(u), sum, nullptr);
  for (double& value : expected) value *= 2;
  EXPECT_TRUE(near(Client::read(sum), expected));
}

TEST(CeedInlining, NoCompilerIsNeeded) {
  const ScratchFolder folder;
  const ScopedVariable compiler("KILN_CXX", folder.path() + "/no compiler"),
      cache("KILN_CACHE_DIR", folder.path());
  const Outcome outcome =
      run_program("bench_ceed", {"/cpu/self", "27", "apply:bp5:1", "diagonal:tet1:1", "coo:bp1:1"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST(CeedInlining, AFunctionThatKeepsStateSeesEachPointOnceAndInOrder) {
  Client c("/cpu/self");
  double count = 0;
  EXPECT_EQ(c.apply(c.on_three_values(c.pointwise(by_count, by_count_loc, &count)), {1, 2, 3}),
            (Numbers{1, 4, 9}));
  EXPECT_EQ(count, 3);
}

TEST(CeedInlining, WhatTheFunctionReturnsIsAnError) {
  for (const char* resource : {"/cpu/self", "/cpu/self/memcheck"}) {
    Client c(resource);
    CeedOperator op = c.on_three_values(c.pointwise(refuse_negative, refuse_negative_loc));
    EXPECT_TRUE(c.refused(CeedOperatorApply(op, c.vector({1, 1, -1}), c.blank(3), nullptr), 7,
                          "'refuse_negative' returned 7"));
    EXPECT_EQ(c.apply(op, {1, 2, 3}), (Numbers{1, 2, 3}));
  }
}

TEST(CeedInlining, ADeviceNamesTheFileThatItCannotFind) {
  Client c("/kiln/check");
  CeedOperator op = c.on_three_values(c.pointwise(by_five, "absent.h:f"));
  EXPECT_TRUE(c.refused(CeedOperatorApply(op, c.vector({1, 2, 3}), c.blank(3), nullptr),
                        CEED_ERROR_BACKEND, "cannot find 'absent.h'"));
}

}  // namespace
}  // namespace kiln::test
