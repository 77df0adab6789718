// What contexts, QFunctions and operators are made of, and what is derived from an operator.
#include "fixture.hpp"

namespace kiln::test {
namespace {

struct Settings {
  double factor = 2;
  std::int32_t counts[2] = {3, 4};
  bool is_on = false;
};

CeedQFunctionContext labelled(Client& c, Settings& settings) {
  auto* context = c.make<CeedQFunctionContext>(CeedQFunctionContextCreate);
  EXPECT_FALSE(ask<bool>(CeedQFunctionContextHasValidData, context));
  CeedQFunctionContextSetData(context, CEED_MEM_HOST, CEED_USE_POINTER, sizeof settings, &settings);
  CeedQFunctionContextRegisterDouble(context, "factor", offsetof(Settings, factor), 1, "");
  CeedQFunctionContextRegisterInt32(context, "counts", offsetof(Settings, counts), 2,
                                    "two of them");
  CeedQFunctionContextRegisterBoolean(context, "is_on", offsetof(Settings, is_on), 1, "");
  return context;
}

/// Writes a labelled field of a context or an operator, and reads it back.
template <class Holder, class Value, std::size_t Count, class Read, class Restore>
void expect_kept(Holder holder, CeedContextFieldLabel label, std::array<Value, Count> values,
                 int (*set)(Holder, CeedContextFieldLabel, Value*), Read read, Restore restore) {
  set(holder, label, values.data());
  std::size_t count = 0;
  const auto* found = ask<const Value*>(read, holder, label, &count);
  EXPECT_TRUE(std::ranges::equal(std::span(found, count), values));
  restore(holder, label, &found);
  EXPECT_EQ(found, nullptr);
}

TEST(CeedContexts, LabelsReachTheirFields) {
  Settings settings;
  Client c("/cpu/self");
  CeedQFunctionContext context = labelled(c, settings);
  EXPECT_EQ(ask<std::size_t>(CeedQFunctionContextGetContextSize, context), sizeof settings);
  EXPECT_NE(printed(CeedQFunctionContextView, context).find("int32 field: counts"),
            std::string::npos);
  const CeedContextFieldLabel* labels = nullptr;
  ASSERT_EQ(ask<CeedInt>(CeedQFunctionContextGetAllFieldLabels, context, &labels), 3);
  EXPECT_EQ(ask<CeedContextFieldLabel>(CeedQFunctionContextGetFieldLabel, context, "counts"),
            labels[1]);
  const char *name = nullptr, *description = nullptr;
  std::size_t offset = 0, count = 0;
  EXPECT_EQ(ask<CeedContextFieldType>(CeedContextFieldLabelGetDescription, labels[1], &name,
                                      &offset, &count, &description),
            CEED_CONTEXT_FIELD_INT32);
  EXPECT_EQ(std::tuple(std::string(name), offset, count, std::string(description)),
            std::tuple("counts", 8U, 2U, "two of them"));

  const auto state = ask<std::uint64_t>(CeedQFunctionContextGetState, context);
  expect_kept(context, labels[0], std::array{0.5}, CeedQFunctionContextSetDouble,
              CeedQFunctionContextGetDoubleRead, CeedQFunctionContextRestoreDoubleRead);
  expect_kept(context, labels[1], std::array{5, 6}, CeedQFunctionContextSetInt32,
              CeedQFunctionContextGetInt32Read, CeedQFunctionContextRestoreInt32Read);
  expect_kept(context, labels[2], std::array{true}, CeedQFunctionContextSetBoolean,
              CeedQFunctionContextGetBooleanRead, CeedQFunctionContextRestoreBooleanRead);
  EXPECT_GT(ask<std::uint64_t>(CeedQFunctionContextGetState, context), state);
  EXPECT_EQ(std::tuple(settings.factor, settings.counts[1], settings.is_on),
            std::tuple(0.5, 6, true));

  CeedQFunction function = c.pointwise(by_context, by_context_loc);
  CeedQFunctionSetContext(function, context);
  CeedOperator op = c.on_three_values(function);
  EXPECT_EQ(c.keep(ask<CeedQFunctionContext>(CeedQFunctionGetContext, function)), context);
  EXPECT_EQ(c.keep(ask<CeedQFunctionContext>(CeedOperatorGetContext, op)), context);
  expect_kept(op, labels[0], std::array{7.0}, CeedOperatorSetContextDouble,
              CeedOperatorGetContextDoubleRead, CeedOperatorRestoreContextDoubleRead);
  expect_kept(op, labels[1], std::array{8, 9}, CeedOperatorSetContextInt32,
              CeedOperatorGetContextInt32Read, CeedOperatorRestoreContextInt32Read);
  expect_kept(op, labels[2], std::array{false}, CeedOperatorSetContextBoolean,
              CeedOperatorGetContextBooleanRead, CeedOperatorRestoreContextBooleanRead);
  EXPECT_EQ(std::tuple(settings.factor, settings.counts[1], settings.is_on),
            std::tuple(7, 9, false));
}

TEST(CeedContexts, DataHasOneWriterOrManyReaders) {
  Settings settings;
  Client c("/cpu/self");
  CeedQFunctionContext context = labelled(c, settings);
  auto* written = ask<Settings*>(CeedQFunctionContextGetData, context, CEED_MEM_HOST);
  written->factor = 5;
  CeedQFunctionContextRestoreData(context, &written);
  const auto* read = ask<const Settings*>(CeedQFunctionContextGetDataRead, context, CEED_MEM_HOST);
  EXPECT_EQ(read->factor, 5);
  EXPECT_TRUE(c.refused(CeedQFunctionContextGetData(context, CEED_MEM_HOST, &written),
                        CEED_ERROR_ACCESS, "read"));
  CeedQFunctionContextRestoreDataRead(context, &read);
  EXPECT_EQ(ask<Settings*>(CeedQFunctionContextTakeData, context, CEED_MEM_HOST), &settings);
}

TEST(CeedParts, AQFunctionTellsWhatItWasGiven) {
  Client c("/cpu/self");
  CeedQFunction function = c.pointwise(by_five, "/some/file.h:by_five");
  CeedQFunctionAddInput(function, "du", 3, CEED_EVAL_GRAD);
  CeedQFunctionSetUserFlopsEstimate(function, 12);
  EXPECT_TRUE(ask<bool>(CeedQFunctionIsContextWritable, function));
  CeedQFunctionSetContextWritable(function, false);
  EXPECT_FALSE(ask<bool>(CeedQFunctionIsContextWritable, function));
  EXPECT_STREQ(ask<const char*>(CeedQFunctionGetName, function), "by_five");
  EXPECT_STREQ(ask<const char*>(CeedQFunctionGetKernelName, function), "by_five");
  EXPECT_STREQ(ask<const char*>(CeedQFunctionGetSourcePath, function), "/some/file.h");
  EXPECT_EQ(ask<CeedInt>(CeedQFunctionGetVectorLength, function), 1);
  EXPECT_EQ(ask<CeedSize>(CeedQFunctionGetFlopsEstimate, function), 12);

  CeedInt input_count = 0;
  EXPECT_EQ(ask<CeedInt>(CeedQFunctionGetNumArgs, function, &input_count), 1);
  ASSERT_EQ(input_count, 2);
  CeedQFunctionField* inputs = nullptr;
  auto* outputs =
      ask<CeedQFunctionField*>(CeedQFunctionGetFields, function, nullptr, &inputs, nullptr);
  EXPECT_STREQ(ask<const char*>(CeedQFunctionFieldGetName, inputs[1]), "du");
  EXPECT_EQ(ask<CeedInt>(CeedQFunctionFieldGetSize, inputs[1]), 3);
  EXPECT_EQ(ask<CeedEvalMode>(CeedQFunctionFieldGetEvalMode, inputs[1]), CEED_EVAL_GRAD);
  const char* name = nullptr;
  EXPECT_EQ(ask<CeedEvalMode>(CeedQFunctionFieldGetData, outputs[0], &name, nullptr),
            CEED_EVAL_NONE);
  EXPECT_STREQ(name, "v");
}

TEST(CeedParts, AnOperatorTellsWhatItWasGiven) {
  Client c("/cpu/self");
  CeedQFunction function = c.gallery("MassApply");
  CeedElemRestriction from = c.indexed({0, 1, 1, 2}, 2, 3),
                      to = c.indexed({0, 1, 2, 2, 3, 4}, 3, 5);
  CeedBasis linear = c.lagrange(1, 2, 4), quadratic = c.lagrange(1, 3, 4);
  CeedVector data = c.blank(8);
  CeedOperator op = c.with_fields(function, {{"u", from, linear}, {"v", to, quadratic}});
  EXPECT_TRUE(c.refused(CeedOperatorCheckReady(op), CEED_ERROR_INCOMPLETE, "'qdata'"));
  CeedOperatorSetField(op, "qdata", c.stored(2, 4), CEED_BASIS_NONE, data);
  EXPECT_FALSE(ask<bool>(CeedOperatorIsImmutable, op));
  CeedOperatorCheckReady(op);
  EXPECT_TRUE(ask<bool>(CeedOperatorIsImmutable, op));
  EXPECT_FALSE(ask<bool>(CeedOperatorIsComposite, op));
  EXPECT_STREQ(ask<const char*>(CeedOperatorGetName, op), "MassApply");
  EXPECT_EQ(ask<CeedInt>(CeedOperatorGetNumElements, op), 2);
  EXPECT_EQ(ask<CeedInt>(CeedOperatorGetNumQuadraturePoints, op), 4);
  EXPECT_EQ(ask<CeedInt>(CeedOperatorGetNumArgs, op), 3);
  EXPECT_EQ(c.keep(ask<CeedQFunction>(CeedOperatorGetQFunction, op)), function);
  // In each element: 4 x 2 and 4 x 3 matrices, a product at each point, a sum at each node.
  EXPECT_EQ(ask<CeedSize>(CeedOperatorGetFlopsEstimate, op), 2 * (2 * 8 + 2 * 12 + 4 + 3));
  EXPECT_EQ(ask<CeedSize>(CeedOperatorLinearAssembleGetNumEntries, op), 2 * 2 * 3);

  EXPECT_EQ(c.keep(ask<CeedBasis>(CeedOperatorGetActiveBasis, op)), linear);
  EXPECT_EQ(c.keep(ask<CeedBasis>(CeedOperatorGetActiveBases, op, nullptr)), quadratic);
  EXPECT_EQ(c.keep(ask<CeedElemRestriction>(CeedOperatorGetActiveElemRestriction, op)), from);
  EXPECT_EQ(c.keep(ask<CeedElemRestriction>(CeedOperatorGetActiveElemRestrictions, op, nullptr)),
            to);
  CeedOperatorField* inputs = nullptr;
  auto* outputs = ask<CeedOperatorField*>(CeedOperatorGetFields, op, nullptr, &inputs, nullptr);
  EXPECT_EQ(ask<CeedOperatorField>(CeedOperatorGetFieldByName, op, "qdata"), inputs[1]);
  EXPECT_EQ(c.keep(ask<CeedVector>(CeedOperatorFieldGetVector, inputs[1])), data);
  EXPECT_STREQ(ask<const char*>(CeedOperatorFieldGetName, outputs[0]), "v");
  EXPECT_EQ(c.keep(ask<CeedBasis>(CeedOperatorFieldGetBasis, outputs[0])), quadratic);
  EXPECT_EQ(c.keep(ask<CeedElemRestriction>(CeedOperatorFieldGetElemRestriction, outputs[0])), to);
  EXPECT_EQ(ask<CeedVector>(CeedOperatorFieldGetData, outputs[0], nullptr, nullptr, nullptr),
            CEED_VECTOR_ACTIVE);
}

// An element of `line_mass` has the matrix (1, 1/2; 1/2, 1).
TEST(CeedParts, ASumTellsItsPartsAndAddsTheirDiagonals) {
  Client c("/cpu/self");
  CeedOperator left = line_mass(c, {0, 1}, 3), right = line_mass(c, {1, 2}, 3);
  CeedOperatorSetName(right, "right");
  auto* sum = c.make<CeedOperator>(CeedOperatorCreateComposite);
  for (CeedOperator part : {left, right}) CeedOperatorCompositeAddSub(sum, part);
  EXPECT_TRUE(ask<bool>(CeedOperatorIsComposite, sum));
  EXPECT_EQ(ask<CeedInt>(CeedOperatorCompositeGetNumSub, sum), 2);
  EXPECT_EQ(ask<CeedOperator*>(CeedOperatorCompositeGetSubList, sum)[0], left);
  EXPECT_EQ(ask<CeedOperator>(CeedOperatorCompositeGetSubByName, sum, "right"), right);
  CeedOperatorCompositeSetSequential(sum, true);
  EXPECT_TRUE(ask<bool>(CeedOperatorCompositeIsSequential, sum));

  CeedVector result = c.blank(3);
  CeedOperatorCompositeGetMultiplicity(sum, 0, nullptr, result);
  EXPECT_EQ(Client::read(result), (Numbers{1, 2, 1}));
  CeedInt skipped = 0;
  CeedOperatorCompositeGetMultiplicity(sum, 1, &skipped, result);
  EXPECT_EQ(Client::read(result), (Numbers{0, 1, 1}));
  CeedOperatorLinearAssembleDiagonal(sum, result, CEED_REQUEST_IMMEDIATE);
  EXPECT_TRUE(near(Client::read(result), {1, 2, 1}));
  CeedOperatorLinearAssembleAddPointBlockDiagonal(sum, result, CEED_REQUEST_IMMEDIATE);
  EXPECT_TRUE(near(Client::read(result), {2, 4, 2}));
  CeedOperatorApplyAddActive(sum, c.vector({2, 0, 0}), result, CEED_REQUEST_IMMEDIATE);
  EXPECT_TRUE(near(Client::read(result), {4, 5, 2}));
}

TEST(CeedParts, PointMatricesAreKeptUntilTheyAreSaidToBeStale) {
  Client c("/cpu/self");
  CeedVector data = c.vector({1, 2});
  CeedElemRestriction nodes = c.indexed({0, 1}, 2, 2);
  CeedBasis basis = c.lagrange(1, 2, 2);
  CeedOperator op = c.with_fields(
      c.gallery("MassApply"),
      {{"u", nodes, basis}, {"qdata", c.stored(1, 2), CEED_BASIS_NONE, data}, {"v", nodes, basis}});
  const auto matrices = [&] {
    CeedVector values = nullptr;
    CeedElemRestriction layout = nullptr;
    CeedOperatorLinearAssembleQFunctionBuildOrUpdate(op, &values, &layout, CEED_REQUEST_IMMEDIATE);
    c.keep(layout);
    return Client::read(c.keep(values));
  };
  CeedOperatorSetQFunctionAssemblyReuse(op, true);
  EXPECT_EQ(matrices(), (Numbers{1, 2}));
  CeedVectorSetValue(data, 3);
  EXPECT_EQ(matrices(), (Numbers{1, 2}));
  CeedOperatorSetQFunctionAssemblyDataUpdateNeeded(op, true);
  EXPECT_EQ(matrices(), (Numbers{3, 3}));
  CeedVectorSetValue(data, 4);
  CeedOperatorAssemblyDataStrip(op);
  EXPECT_EQ(matrices(), (Numbers{4, 4}));
}

TEST(CeedParts, AnElementsMassIsInvertedExactly) {
  Client c("/cpu/self");
  CeedOperator inverse = nullptr;
  CeedOperatorCreateFDMElementInverse(line_mass(c, {0, 1}, 2), &inverse, CEED_REQUEST_IMMEDIATE);
  EXPECT_TRUE(near(c.apply(c.keep(inverse), {4, 5}), {2, 4}));
}

TEST(CeedParts, ALevelTakesTheCallersOwnTransfer) {
  for (const auto create :
       {CeedOperatorMultigridLevelCreateTensorH1, CeedOperatorMultigridLevelCreateH1}) {
    Client c("/cpu/self");
    const double matrix[] = {1, 2, 3, 4};
    CeedOperator up = nullptr;
    create(line_mass(c, {0, 1}, 2), c.vector({1, 1}), c.indexed({0, 1}, 2, 2), c.lagrange(1, 2, 2),
           matrix, nullptr, &up, nullptr);
    EXPECT_TRUE(near(c.apply(c.keep(up), {1, 10}), {21, 43}));
  }
}

TEST(CeedParts, AnOperatorEvaluatesAtTheCallersPoints) {
  Client c("/cpu/self");
  const CeedInt offsets[] = {3, 4, 6, /* the points: */ 2, 0, 1};
  auto* lists = c.make<CeedElemRestriction>(CeedElemRestrictionCreateAtPoints, 2, 3, 1, 3,
                                            CEED_MEM_HOST, CEED_COPY_VALUES, offsets);
  CeedVector places = c.vector({-0.5, 1, 0});
  auto* op = c.make<CeedOperator>(
      CeedOperatorCreateAtPoints,
      c.make<CeedQFunction>(CeedQFunctionCreateIdentity, 1, CEED_EVAL_INTERP, CEED_EVAL_NONE),
      nullptr, nullptr);
  CeedOperatorSetField(op, "input", c.indexed({0, 1, 1, 2}, 2, 3), c.lagrange(1, 2, 2),
                       CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(op, "output", lists, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE);
  CeedOperatorAtPointsSetPoints(op, lists, places);
  EXPECT_TRUE(ask<bool>(CeedOperatorIsAtPoints, op));
  EXPECT_EQ(c.keep(ask<CeedVector>(CeedOperatorAtPointsGetPoints, op, nullptr)), places);
  EXPECT_TRUE(near(c.apply(op, {0, 2, 10}), {4, 10, 1}));
}

}  // namespace
}  // namespace kiln::test
