/* The part of libCEED's interface for back ends that applications use too. Kiln takes no back ends
 * written for libCEED. */
#ifndef KILN_CEED_BACKEND_H
#define KILN_CEED_BACKEND_H

#include <limits.h>

#include "ceed.h"

#define CEED_FIELD_MAX 16
/* For the sizes of callers' arrays; a composite operator here may have more parts. */
#define CEED_COMPOSITE_MAX 16
#define CEED_MAX_RESOURCE_LEN 1024
#define CEED_ALIGN 64
#define CEED_TAB_WIDTH 2
#define CEED_UNUSED __attribute__((unused))

/* These return from the calling function on failure. */
#define CeedCall(...)                                                \
  do {                                                               \
    const int ceed_call_code = (__VA_ARGS__);                        \
    if (ceed_call_code != CEED_ERROR_SUCCESS) return ceed_call_code; \
  } while (0)
#define CeedCallBackend CeedCall
#define CeedCheck(condition, ceed, code, ...) \
  CeedCall((condition) ? CEED_ERROR_SUCCESS : CeedError(ceed, code, __VA_ARGS__))

typedef enum {
  CEED_RESTRICTION_STANDARD = 1,
  CEED_RESTRICTION_ORIENTED,
  CEED_RESTRICTION_CURL_ORIENTED,
  CEED_RESTRICTION_STRIDED,
  CEED_RESTRICTION_POINTS
} CeedRestrictionType;
typedef enum { CEED_FE_SPACE_H1 = 1, CEED_FE_SPACE_HDIV, CEED_FE_SPACE_HCURL } CeedFESpace;
CEED_EXTERN const char* const CeedFESpaces[];

/* Gives a new reference to `ceed` itself: no Ceed of Kiln's hands its work to another. */
CEED_EXTERN int CeedGetParent(Ceed ceed, Ceed* parent);

/* One more reference to an object. */
CEED_EXTERN int CeedReference(Ceed object);
CEED_EXTERN int CeedVectorReference(CeedVector object);
CEED_EXTERN int CeedElemRestrictionReference(CeedElemRestriction object);
CEED_EXTERN int CeedBasisReference(CeedBasis object);
CEED_EXTERN int CeedQFunctionReference(CeedQFunction object);
CEED_EXTERN int CeedQFunctionContextReference(CeedQFunctionContext object);
CEED_EXTERN int CeedOperatorReference(CeedOperator object);

/* A pool of scratch vectors, which may be longer than was asked. */
CEED_EXTERN int CeedGetWorkVector(Ceed ceed, CeedSize least_length, CeedVector* vector);
CEED_EXTERN int CeedRestoreWorkVector(Ceed ceed, CeedVector* vector);
CEED_EXTERN int CeedClearWorkVectors(Ceed ceed, CeedSize least_kept_length);
CEED_EXTERN int CeedGetWorkVectorMemoryUsage(Ceed ceed, CeedScalar* megabytes);

/* A state grows whenever the values may have changed. */
CEED_EXTERN int CeedVectorHasValidArray(CeedVector vector, bool* answer);
CEED_EXTERN int CeedVectorHasBorrowedArrayOfType(CeedVector vector, CeedMemType where,
                                                 bool* answer);
CEED_EXTERN int CeedVectorGetState(CeedVector vector, uint64_t* state);

/* Layouts are the strides of node, component and element. */
CEED_EXTERN int CeedElemRestrictionGetOffsets(CeedElemRestriction restriction, CeedMemType where,
                                              const CeedInt** offsets);
CEED_EXTERN int CeedElemRestrictionRestoreOffsets(CeedElemRestriction restriction,
                                                  const CeedInt** offsets);
CEED_EXTERN int CeedElemRestrictionGetOrientations(CeedElemRestriction restriction,
                                                   CeedMemType where, const bool** flips);
CEED_EXTERN int CeedElemRestrictionRestoreOrientations(CeedElemRestriction restriction,
                                                       const bool** flips);
CEED_EXTERN int CeedElemRestrictionGetCurlOrientations(CeedElemRestriction restriction,
                                                       CeedMemType where, const CeedInt8** factors);
CEED_EXTERN int CeedElemRestrictionRestoreCurlOrientations(CeedElemRestriction restriction,
                                                           const CeedInt8** factors);
CEED_EXTERN int CeedElemRestrictionGetStrides(CeedElemRestriction restriction, CeedInt strides[3]);
CEED_EXTERN int CeedElemRestrictionGetLLayout(CeedElemRestriction restriction, CeedInt strides[3]);
CEED_EXTERN int CeedElemRestrictionGetELayout(CeedElemRestriction restriction, CeedInt strides[3]);
CEED_EXTERN int CeedElemRestrictionGetAtPointsElementOffset(CeedElemRestriction restriction,
                                                            CeedInt element, CeedSize* offset);
CEED_EXTERN int CeedElemRestrictionGetType(CeedElemRestriction self, CeedRestrictionType* result);
CEED_EXTERN int CeedElemRestrictionIsStrided(CeedElemRestriction self, bool* result);
CEED_EXTERN int CeedElemRestrictionIsAtPoints(CeedElemRestriction self, bool* result);
CEED_EXTERN int CeedElemRestrictionHasBackendStrides(CeedElemRestriction self, bool* result);

CEED_EXTERN int CeedBasisGetNumQuadratureComponents(CeedBasis basis, CeedEvalMode mode,
                                                    CeedInt* count);
CEED_EXTERN int CeedBasisGetTopologyDimension(CeedElemTopology topology, CeedInt* dimension);
CEED_EXTERN int CeedBasisGetFESpace(CeedBasis self, CeedFESpace* result);
CEED_EXTERN int CeedBasisIsTensor(CeedBasis self, bool* result);
CEED_EXTERN int CeedBasisIsCollocated(CeedBasis self, bool* result);
CEED_EXTERN int CeedBasisGetCollocatedGrad(CeedBasis basis, CeedScalar* matrix);

CEED_EXTERN int CeedQFunctionContextHasValidData(CeedQFunctionContext context, bool* answer);
CEED_EXTERN int CeedQFunctionContextGetState(CeedQFunctionContext context, uint64_t* state);
CEED_EXTERN int CeedQFunctionContextGetFieldLabel(CeedQFunctionContext context, const char* name,
                                                  CeedContextFieldLabel* label);
CEED_EXTERN int CeedQFunctionContextSetDouble(CeedQFunctionContext context,
                                              CeedContextFieldLabel label, double* values);
CEED_EXTERN int CeedQFunctionContextGetDoubleRead(CeedQFunctionContext context,
                                                  CeedContextFieldLabel label, size_t* count,
                                                  const double** values);
CEED_EXTERN int CeedQFunctionContextRestoreDoubleRead(CeedQFunctionContext context,
                                                      CeedContextFieldLabel label,
                                                      const double** values);
CEED_EXTERN int CeedQFunctionContextSetInt32(CeedQFunctionContext context,
                                             CeedContextFieldLabel label, int32_t* values);
CEED_EXTERN int CeedQFunctionContextGetInt32Read(CeedQFunctionContext context,
                                                 CeedContextFieldLabel label, size_t* count,
                                                 const int32_t** values);
CEED_EXTERN int CeedQFunctionContextRestoreInt32Read(CeedQFunctionContext context,
                                                     CeedContextFieldLabel label,
                                                     const int32_t** values);
CEED_EXTERN int CeedQFunctionContextSetBoolean(CeedQFunctionContext context,
                                               CeedContextFieldLabel label, bool* values);
CEED_EXTERN int CeedQFunctionContextGetBooleanRead(CeedQFunctionContext context,
                                                   CeedContextFieldLabel label, size_t* count,
                                                   const bool** values);
CEED_EXTERN int CeedQFunctionContextRestoreBooleanRead(CeedQFunctionContext context,
                                                       CeedContextFieldLabel label,
                                                       const bool** values);
CEED_EXTERN int CeedQFunctionContextGetCeed(CeedQFunctionContext object, Ceed* ceed);
CEED_EXTERN Ceed CeedQFunctionContextReturnCeed(CeedQFunctionContext object);

CEED_EXTERN int CeedQFunctionGetNumArgs(CeedQFunction function, CeedInt* input_count,
                                        CeedInt* output_count);
CEED_EXTERN int CeedQFunctionGetName(CeedQFunction self, const char** result);
CEED_EXTERN int CeedQFunctionGetKernelName(CeedQFunction self, const char** result);
CEED_EXTERN int CeedQFunctionGetSourcePath(CeedQFunction self, const char** result);
CEED_EXTERN int CeedQFunctionGetVectorLength(CeedQFunction self, CeedInt* result);
CEED_EXTERN int CeedQFunctionGetFlopsEstimate(CeedQFunction self, CeedSize* result);
CEED_EXTERN int CeedQFunctionIsContextWritable(CeedQFunction self, bool* result);
CEED_EXTERN int CeedQFunctionGetContext(CeedQFunction self, CeedQFunctionContext* result);

CEED_EXTERN int CeedOperatorGetActiveElemRestrictions(CeedOperator op, CeedElemRestriction* input,
                                                      CeedElemRestriction* output);
CEED_EXTERN int CeedOperatorGetActiveBases(CeedOperator op, CeedBasis* input, CeedBasis* output);
CEED_EXTERN int CeedOperatorGetActiveElemRestriction(CeedOperator op,
                                                     CeedElemRestriction* restriction);
CEED_EXTERN int CeedOperatorGetActiveBasis(CeedOperator op, CeedBasis* basis);
CEED_EXTERN int CeedOperatorGetNumArgs(CeedOperator self, CeedInt* result);
CEED_EXTERN int CeedOperatorGetQFunction(CeedOperator self, CeedQFunction* result);
CEED_EXTERN int CeedOperatorIsComposite(CeedOperator self, bool* result);
CEED_EXTERN int CeedOperatorIsImmutable(CeedOperator self, bool* result);

/* The distinct bases of the active fields. All belongs to the operator. The matrices are not
 * offered, so pass null for them. */
typedef struct CeedOperatorAssemblyData_private* CeedOperatorAssemblyData;
CEED_EXTERN int CeedOperatorGetOperatorAssemblyData(CeedOperator op,
                                                    CeedOperatorAssemblyData* data);
CEED_EXTERN int CeedOperatorAssemblyDataGetBases(CeedOperatorAssemblyData data,
                                                 CeedInt* input_count, CeedBasis** inputs,
                                                 const CeedScalar*** input_matrices,
                                                 CeedInt* output_count, CeedBasis** outputs,
                                                 const CeedScalar*** output_matrices);

/* Small dense matrices, stored by rows. QR leaves R above Householder vectors, as LAPACK does.
 * Eigenvalues rise, and eigenvectors are columns. */
CEED_EXTERN int CeedQRFactorization(Ceed ceed, CeedScalar* matrix, CeedScalar* tau, CeedInt rows,
                                    CeedInt columns);
CEED_EXTERN int CeedHouseholderApplyQ(CeedScalar* matrix, const CeedScalar* factored,
                                      const CeedScalar* tau, CeedTransposeMode direction,
                                      CeedInt rows, CeedInt columns, CeedInt reflections,
                                      CeedInt row_stride, CeedInt column_stride);
CEED_EXTERN int CeedMatrixPseudoinverse(Ceed ceed, const CeedScalar* matrix, CeedInt rows,
                                        CeedInt columns, CeedScalar* inverse);
CEED_EXTERN int CeedSymmetricSchurDecomposition(Ceed ceed, CeedScalar* matrix, CeedScalar* values,
                                                CeedInt size);
CEED_EXTERN int CeedSimultaneousDiagonalization(Ceed ceed, CeedScalar* stiffness, CeedScalar* mass,
                                                CeedScalar* vectors, CeedScalar* values,
                                                CeedInt size);

#endif
