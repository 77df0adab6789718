/* An operator through libCEED's interface: the energy of a stretched rod. Give it a resource, such
 * as /gpu/cuda; /kiln is the best device present. */
#include <ceed.h>
#include <math.h>

#include "stiffness.h"

enum { elements = 10, nodes = 2 * elements + 1 };

int main(int argc, char** argv) {
  CeedScalar k = 3, x[nodes], u[nodes];
  CeedInt offsets[3 * elements];
  for (int i = 0; i < nodes; ++i) x[i] = i / (nodes - 1.0);
  for (int i = 0; i < nodes; ++i) u[i] = x[i] * x[i];
  for (int i = 0; i < 3 * elements; ++i) offsets[i] = 2 * (i / 3) + i % 3;

  Ceed ceed;
  CeedElemRestriction restriction;
  CeedBasis basis;
  CeedVector places, stretch, force;
  CeedInit(argc > 1 ? argv[1] : "/kiln", &ceed);
  CeedElemRestrictionCreate(ceed, elements, 3, 1, 1, nodes, CEED_MEM_HOST, CEED_COPY_VALUES,
                            offsets, &restriction);
  CeedBasisCreateTensorH1Lagrange(ceed, 1, 1, 3, 3, CEED_GAUSS, &basis);
  CeedVectorCreate(ceed, nodes, &places);
  CeedVectorCreate(ceed, nodes, &stretch);
  CeedVectorCreate(ceed, nodes, &force);
  CeedVectorSetArray(places, CEED_MEM_HOST, CEED_USE_POINTER, x);
  CeedVectorSetArray(stretch, CEED_MEM_HOST, CEED_USE_POINTER, u);

  CeedQFunctionContext context;
  CeedQFunction function;
  CeedQFunctionContextCreate(ceed, &context);
  CeedQFunctionContextSetData(context, CEED_MEM_HOST, CEED_COPY_VALUES, sizeof k, &k);
  CeedQFunctionCreateInterior(ceed, 1, stiffness, stiffness_loc, &function);
  CeedQFunctionSetContext(function, context);
  CeedQFunctionAddInput(function, "du", 1, CEED_EVAL_GRAD);
  CeedQFunctionAddInput(function, "dx", 1, CEED_EVAL_GRAD);
  CeedQFunctionAddInput(function, "weight", 1, CEED_EVAL_WEIGHT);
  CeedQFunctionAddOutput(function, "dv", 1, CEED_EVAL_GRAD);

  CeedOperator op;
  CeedOperatorCreate(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, &op);
  CeedOperatorSetField(op, "du", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(op, "dx", restriction, basis, places);
  CeedOperatorSetField(op, "weight", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE);
  CeedOperatorSetField(op, "dv", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorApply(op, stretch, force, CEED_REQUEST_IMMEDIATE);

  /* With u = x^2 on [0, 1], (k u', u') is 4 k / 3. */
  const CeedScalar* f;
  CeedScalar energy = 0;
  CeedVectorGetArrayRead(force, CEED_MEM_HOST, &f);
  for (int i = 0; i < nodes; ++i) energy += u[i] * f[i];
  CeedVectorRestoreArrayRead(force, &f);
  printf("energy = %.12f\n", energy);

  CeedOperatorDestroy(&op);
  CeedQFunctionDestroy(&function);
  CeedQFunctionContextDestroy(&context);
  CeedVectorDestroy(&force);
  CeedVectorDestroy(&stretch);
  CeedVectorDestroy(&places);
  CeedBasisDestroy(&basis);
  CeedElemRestrictionDestroy(&restriction);
  CeedDestroy(&ceed);
  return fabs(energy - 4) < 1e-10 ? 0 : 1;
}
