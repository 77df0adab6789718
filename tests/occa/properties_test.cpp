#include <random>

#include "common/scratch.hpp"
#include "modes.hpp"

namespace kiln::test {
namespace {

using occa::json;

TEST(Json, ParsesTheRelaxedSyntax) {
  const json j = json::parse(
      "\xEF\xBB\xBF{a : 'x', \"b\": [1, -2.5e1, true, null,], // note\r\n c: {d: 5000000000},}");
  EXPECT_EQ(j.dump(0), R"({"a": "x", "b": [1, -25.0, true, null], "c": {"d": 5000000000}})");
  EXPECT_EQ(json::parse(R"('\u00e9\ud83d\ude00\n\'')").string(), "é😀\n'");
}

TEST(Json, SaysWhereTextIsWrong) {
  EXPECT_TRUE(mentions(refusal([] { json::parse("{a: 1,\n mode: CUDA}"); }), {":2:8:", "quotes"}));
  EXPECT_TRUE(mentions(refusal([] { json::parse("{a: 'x"); }), {":1:5:", "not closed"}));
  EXPECT_TRUE(mentions(refusal([] { json::parse("{a: 1"); }), {"expected ',' or '}'"}));
  EXPECT_TRUE(mentions(refusal([] { json::parse(std::string(100'000, '[')); }), {"limit"}));
}

TEST(Json, AddsByKind) {
  json p;
  p["includes"].asArray();
  p["includes"] += "a.h";
  p["flags"] += "-O3 ";
  p["flags"] += "-g";
  p["defines/N"] = 2;
  p["defines/N"] += 0.5;
  const json merged = p + json{{"defines", {{"M", true}}}, {"flags", "-O0"}};
  EXPECT_EQ(p.dump(0), R"({"defines": {"N": 2.5}, "flags": "-O3 -g", "includes": ["a.h"]})");
  EXPECT_EQ(merged.dump(0),
            R"({"defines": {"M": true, "N": 2.5}, "flags": "-O0", "includes": ["a.h"]})");
  EXPECT_TRUE(mentions(refusal([&] { p["flags"] += 1; }), {"a number to a string"}));
  EXPECT_TRUE(mentions(refusal([&] { p["flags/x"] = 1; }), {"flags/x", "not an object"}));
}

TEST(Json, ReadsWithoutCreating) {
  json j("a/b", 7);
  const json& fixed = j;
  EXPECT_FALSE(fixed["a/c/d"].isInitialized());
  EXPECT_FALSE(j.has("a/c"));
  EXPECT_EQ(j.get("a/b", 0), 7);
  EXPECT_EQ(j.get<std::string>("z", "else"), "else");
  j = j["a"];
  EXPECT_EQ(j.keys(), occa::strVector{"b"});
  EXPECT_EQ(j.remove("b").size(), 0);
}

json random_json(std::mt19937_64& random, int depth) {
  const auto text = [&] {
    return std::string{static_cast<char>(random() % 128), '/', static_cast<char>(random() % 128)};
  };
  const auto kind = random() % (depth < 4 ? 6 : 4);
  if (kind == 0) return static_cast<std::int64_t>(random());
  if (kind == 1)
    return std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 200) - 150);
  if (kind == 2) return text();
  if (kind == 3) return random() % 2 == 0;
  json result(kind == 4 ? json::array_ : json::object_);
  for (auto n = random() % 4; n > 0; --n) {
    kind == 4 ? result += random_json(random, depth + 1)
              : result.set(text(), random_json(random, depth + 1));
  }
  return result;
}

TEST(Json, DumpAndParseAreInverses) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 300; ++i) {
    const json value = random_json(random, 0);
    EXPECT_EQ(json::parse(value.dump(i % 3)), value);
  }
}

TEST(Dtype, DescribesTypes) {
  struct Unknown {};
  EXPECT_EQ(occa::dtype::get<const double*>(), occa::dtype::double_);
  EXPECT_EQ(occa::dtype::get<long long>(), occa::dtype::int64);
  EXPECT_EQ(occa::dtype::get<occa::float4>(), occa::dtype::float4);
  EXPECT_EQ(occa::dtype::get<Unknown>(), occa::dtype::none);
  occa::dtype_t pair;
  pair.registerType();
  const occa::dtype_t alias = pair;
  pair.addField("x", occa::dtype::float_).addField("y", occa::dtype::double_, 2);
  EXPECT_EQ(alias.bytes(), 20);
}

TEST(Modes, AnAbsentModeBecomesSerialWithANotice) {
  testing::internal::CaptureStderr();
  const occa::device device("{mode: 'Abacus', device_id: 0}");
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"Abacus", "Serial"}));
  EXPECT_EQ(device.mode(), "Serial");
  EXPECT_EQ(occa::device("{mode: 'openmp'}").mode(), "OpenMP");
  EXPECT_EQ(occa::getDeviceCount("{mode: 'Abacus'}"), 0);
  EXPECT_EQ(occa::getDeviceCount({{"mode", "Serial"}}), 1);
  EXPECT_TRUE(mentions(refusal([] { occa::device("{device_id: 0}").finish(); }), {"needs a mode"}));
}

TEST(Modes, PropertiesAreLayered) {
  occa::settings()["kernel"] = {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}};
  const occa::device device(
      "{mode: 'Serial', kernel: {b: 2, c: 2, modes: {Serial: {c: 3}, CUDA: {c: 9}}}}");
  occa::settings().remove("kernel");
  EXPECT_EQ(device.kernelProperties({{"d", 4}}).dump(0),
            R"({"a": 1, "b": 2, "c": 3, "d": 4, "mode": "Serial"})");
}

class Properties : public ModeTest {};
KILN_ON_EVERY_BACKEND(Properties);

TEST_P(Properties, ReachTheKernel) {
  const ScratchFolder folder;
  folder.write("first.h", "#define FROM_INCLUDE (N + 1)\r\n");
  folder.write("found.h", "#define FROM_PATH 8");
  folder.write("k.okl", R"(
    #include <found.h>
    #define W lo
    #define PICK(n) W##n
    @kernel void k(double* o) {
      for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
        const int W7 = 1, lo7 = 2;
        o[0] = THIRD; o[1] = TENTH; o[2] = SQ(N); o[3] = WIDE << 40; o[4] = FROM_INCLUDE;
        o[5] = FROM_HEADER; o[6] = FROM_PATH; o[7] = PICK(7); o[8] = triple(5) + YES;
        o[9] = OCCA_VERSION; o[10] = 1-MINUS;
      }
    })");
  json props{{"defines",
              {{"N", 3},
               {"THIRD", 1.0 / 3},
               {"TENTH", 0.1F},
               {"SQ(x)", "x*x"},
               {"WIDE", 1L},
               {"YES", true},
               {"MINUS", -2}}}};
  props["includes"].asArray() += folder.path() + "/first.h";
  props["headers"].asArray() += "#define FROM_HEADER (FROM_INCLUDE + 1)";
  props["okl/include_paths"].asArray() += folder.path();
  props["functions/triple"] = OCCA_FUNCTION([](int x) -> int { return 3 * x; });
  props["modes/CUDA/compiler_flags"] =
      "-O3 -g --use_fast_math --fmad=true -Xptxas -dlcm=ca -Xcompiler -fPIC";
  const ScopedVariable path("OCCA_KERNEL_PATH", "/nowhere:" + folder.path());
  const occa::memory o = target.malloc<double>(11);
  target.buildKernel("k.okl", "k", props)(o);
  EXPECT_EQ(download<double>(o),
            (std::vector<double>{1.0 / 3, 0.1F, 9, 0x1p40, 4, 5, 8, 2, 16, 20000, 3}));
}

TEST_P(Properties, SilentTurnsAFaultIntoAnEmptyKernel) {
  const std::string source = "\n@kernel void k( {";
  EXPECT_FALSE(target.buildKernelFromString(source, "k", {{"silent", true}}).isInitialized());
  EXPECT_TRUE(
      mentions(refusal([&] { target.buildKernelFromString(source, "k"); }), {"<string>:2:"}));
  EXPECT_TRUE(mentions(refusal([&] { target.buildKernel("absent.okl", "k"); }), {"absent.okl"}));
}

TEST(NativeKernels, TakeDefinesAndScalarsByAddress) {
  const occa::memory o = occa::host().malloc<int>(1);
  json props{{"okl/enabled", false},
             {"defines/NAME(x)", "x##_v0"},
             {"compiler_flags", "-D'STEP=(1 + 1)'"}};
  occa::host().buildKernelFromString(
      "extern \"C\" void NAME(k)(const int& n, int* o) { *o = n * STEP; }", "k_v0", props)(21, o);
  EXPECT_EQ(download<int>(o)[0], 42);
  props["compiler_language"] = "C";
  occa::host().buildKernelFromString("void k(const int* new, int* o) { *o = *new + STEP; }", "k",
                                     props)(21, o);
  EXPECT_EQ(download<int>(o)[0], 23);
}

}  // namespace
}  // namespace kiln::test
