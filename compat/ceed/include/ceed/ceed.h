/* libCEED's C interface, as Kiln provides it; see docs/porting.md.
 *
 * Functions return 0 or a CeedErrorType. Objects are counted: one that has been given to another
 * may be destroyed at once, and one that a Get function gives must be destroyed too, unless a
 * comment says otherwise. Destroy takes null, and nulls the handle. ReferenceCopy destroys what its
 * second argument held. ReturnCeed takes no reference. */
#ifndef KILN_CEED_CEED_H
#define KILN_CEED_CEED_H

#include <stdarg.h>
#include <stdio.h>

#include "types.h"

#define CEED_VISIBILITY(mode) __attribute__((visibility(#mode)))
#ifdef __cplusplus
#define CEED_EXTERN extern "C" CEED_VISIBILITY(default)
#else
#define CEED_EXTERN extern CEED_VISIBILITY(default)
#endif

/* The interface is libCEED's between two releases, which counts as newer than any release. */
#define CEED_VERSION_MAJOR 0
#define CEED_VERSION_MINOR 12
#define CEED_VERSION_PATCH 0
#define CEED_VERSION_RELEASE false
#define CEED_VERSION_GE(major, minor, patch) 1

typedef struct Ceed_private* Ceed;
typedef struct CeedObject_private* CeedObject;
typedef struct CeedVector_private* CeedVector;
typedef struct CeedElemRestriction_private* CeedElemRestriction;
typedef struct CeedBasis_private* CeedBasis;
typedef struct CeedQFunction_private* CeedQFunction;
typedef struct CeedQFunctionField_private* CeedQFunctionField;
typedef struct CeedQFunctionContext_private* CeedQFunctionContext;
typedef struct CeedContextFieldLabel_private* CeedContextFieldLabel;
typedef struct CeedOperator_private* CeedOperator;
typedef struct CeedOperatorField_private* CeedOperatorField;
typedef struct CeedRequest_private* CeedRequest;

/* Stand-ins. A field's vector is "active" if it is the one given to CeedOperatorApply. */
CEED_EXTERN const CeedVector CEED_VECTOR_ACTIVE;
CEED_EXTERN const CeedVector CEED_VECTOR_NONE;
CEED_EXTERN const CeedElemRestriction CEED_ELEMRESTRICTION_NONE;
CEED_EXTERN const CeedBasis CEED_BASIS_NONE;
CEED_EXTERN const CeedQFunction CEED_QFUNCTION_NONE;
/* Leaves the order of the values to Kiln, which is fastest for data at quadrature points. */
CEED_EXTERN const CeedInt CEED_STRIDES_BACKEND[3];
/* Work is always in order, so all requests are alike, and none needs a wait. */
CEED_EXTERN CeedRequest* const CEED_REQUEST_IMMEDIATE;
CEED_EXTERN CeedRequest* const CEED_REQUEST_ORDERED;

/* The names of enumerators, by value. */
CEED_EXTERN const char* const* CeedErrorTypes;
CEED_EXTERN const char* const CeedMemTypes[];
CEED_EXTERN const char* const CeedCopyModes[];
CEED_EXTERN const char* const CeedTransposeModes[];
CEED_EXTERN const char* const CeedEvalModes[];
CEED_EXTERN const char* const CeedQuadModes[];
CEED_EXTERN const char* const CeedElemTopologies[];
CEED_EXTERN const char* const CeedContextFieldTypes[];

/* ---- The library ---- */

/* A Ceed stands for a device, which a resource such as "/gpu/cuda" or "/kiln/cpu" names. */
CEED_EXTERN int CeedInit(const char* resource, Ceed* ceed);
CEED_EXTERN int CeedGetResource(Ceed ceed, const char** resource);
CEED_EXTERN int CeedGetPreferredMemType(Ceed ceed, CeedMemType* where);
CEED_EXTERN int CeedIsDeterministic(Ceed ceed, bool* answer);
CEED_EXTERN int CeedSetStream(Ceed ceed, void* stream);
CEED_EXTERN int CeedRequestWait(CeedRequest* request);
CEED_EXTERN int CeedReferenceCopy(Ceed object, Ceed* copy);
CEED_EXTERN int CeedDestroy(Ceed* object);
CEED_EXTERN int CeedSetNumViewTabs(Ceed object, CeedInt tabs);
CEED_EXTERN int CeedGetNumViewTabs(Ceed object, CeedInt* tabs);
CEED_EXTERN int CeedView(Ceed ceed, FILE* stream);
CEED_EXTERN int CeedRegistryGetList(size_t* count, char*** const resources, CeedInt** priorities);

/* Include paths and macros for QFunctions' files. They apply to what is built afterwards. */
CEED_EXTERN int CeedAddJitSourceRoot(Ceed ceed, const char* folder);
CEED_EXTERN int CeedAddJitDefine(Ceed ceed, const char* definition);
CEED_EXTERN int CeedAddRustSourceRoot(Ceed ceed, const char* folder);

/* What this library is. The choice of compiler and the registrations change nothing. */
CEED_EXTERN int CeedSetIsClang(Ceed ceed, bool is_clang);
CEED_EXTERN int CeedGetIsClang(Ceed ceed, bool* is_clang);
CEED_EXTERN int CeedGetVersion(int* major, int* minor, int* patch, bool* is_release);
CEED_EXTERN int CeedGetGitVersion(const char** text);
CEED_EXTERN int CeedGetBuildConfiguration(const char** text);
CEED_EXTERN int CeedGetScalarType(CeedScalarType* type);
CEED_EXTERN int CeedRegisterAll(void);
CEED_EXTERN int CeedQFunctionRegisterAll(void);

/* The default handler prints and aborts; CEED_ERROR_HANDLER=exit or store chooses another. */
typedef int (*CeedErrorHandler)(Ceed ceed, const char* file, int line, const char* function,
                                int code, const char* format, va_list* arguments);
CEED_EXTERN int CeedErrorImpl(Ceed ceed, const char* file, int line, const char* function, int code,
                              const char* format, ...);
CEED_EXTERN int CeedErrorReturn(Ceed ceed, const char* file, int line, const char* function,
                                int code, const char* format, va_list* arguments);
CEED_EXTERN int CeedErrorStore(Ceed ceed, const char* file, int line, const char* function,
                               int code, const char* format, va_list* arguments);
CEED_EXTERN int CeedErrorAbort(Ceed ceed, const char* file, int line, const char* function,
                               int code, const char* format, va_list* arguments);
CEED_EXTERN int CeedErrorExit(Ceed ceed, const char* file, int line, const char* function, int code,
                              const char* format, va_list* arguments);
CEED_EXTERN int CeedSetErrorHandler(Ceed ceed, CeedErrorHandler handler);
CEED_EXTERN int CeedGetErrorMessage(Ceed ceed, const char** message);
CEED_EXTERN int CeedResetErrorMessage(Ceed ceed, const char** message);
#define CeedError(ceed, code, ...) \
  (CeedErrorImpl(ceed, __FILE__, __LINE__, __func__, code, __VA_ARGS__), (code))

/* Any handle may be cast to a CeedObject. */
CEED_EXTERN int CeedObjectView(CeedObject object, FILE* stream);
CEED_EXTERN int CeedObjectSetNumViewTabs(CeedObject object, CeedInt tabs);
CEED_EXTERN int CeedObjectGetNumViewTabs(CeedObject object, CeedInt* tabs);
CEED_EXTERN int CeedObjectGetCeed(CeedObject object, Ceed* ceed);
CEED_EXTERN Ceed CeedObjectReturnCeed(CeedObject object);
CEED_EXTERN int CeedObjectDestroy(CeedObject* object);

/* ---- Vectors ---- */

CEED_EXTERN int CeedVectorReferenceCopy(CeedVector object, CeedVector* copy);
CEED_EXTERN int CeedVectorDestroy(CeedVector* object);
CEED_EXTERN int CeedVectorSetNumViewTabs(CeedVector object, CeedInt tabs);
CEED_EXTERN int CeedVectorGetNumViewTabs(CeedVector object, CeedInt* tabs);
CEED_EXTERN int CeedVectorGetCeed(CeedVector object, Ceed* ceed);
CEED_EXTERN Ceed CeedVectorReturnCeed(CeedVector object);
CEED_EXTERN int CeedVectorCreate(Ceed ceed, CeedSize length, CeedVector* vector);
CEED_EXTERN int CeedVectorGetLength(CeedVector vector, CeedSize* length);
CEED_EXTERN int CeedVectorViewRange(CeedVector vector, CeedSize start, CeedSize stop, CeedInt step,
                                    const char* format, FILE* stream);
CEED_EXTERN int CeedVectorView(CeedVector vector, const char* format, FILE* stream);

/* Arrays move between host and device when they are asked for. There may be one writer or many
 * readers, each until its Restore. Take gives back an array that was lent with CEED_USE_POINTER. */
CEED_EXTERN int CeedVectorSetArray(CeedVector vector, CeedMemType where, CeedCopyMode mode,
                                   CeedScalar* array);
CEED_EXTERN int CeedVectorTakeArray(CeedVector vector, CeedMemType where, CeedScalar** array);
CEED_EXTERN int CeedVectorSyncArray(CeedVector vector, CeedMemType where);
CEED_EXTERN int CeedVectorGetArray(CeedVector vector, CeedMemType where, CeedScalar** array);
CEED_EXTERN int CeedVectorGetArrayRead(CeedVector vector, CeedMemType where,
                                       const CeedScalar** array);
CEED_EXTERN int CeedVectorGetArrayWrite(CeedVector vector, CeedMemType where, CeedScalar** array);
CEED_EXTERN int CeedVectorRestoreArray(CeedVector vector, CeedScalar** array);
CEED_EXTERN int CeedVectorRestoreArrayRead(CeedVector vector, const CeedScalar** array);

/* A `stop` of -1 means the end. AXPBY gives y = a x + b y. Reciprocal leaves entries alone that are
 * within CEED_EPSILON of 0, and Filter zeroes those within `threshold`. */
CEED_EXTERN int CeedVectorSetValue(CeedVector vector, CeedScalar value);
CEED_EXTERN int CeedVectorSetValueStrided(CeedVector vector, CeedSize start, CeedSize stop,
                                          CeedSize step, CeedScalar value);
CEED_EXTERN int CeedVectorCopy(CeedVector from, CeedVector to);
CEED_EXTERN int CeedVectorCopyStrided(CeedVector from, CeedSize start, CeedSize stop, CeedSize step,
                                      CeedVector to);
CEED_EXTERN int CeedVectorScale(CeedVector x, CeedScalar a);
CEED_EXTERN int CeedVectorAXPY(CeedVector y, CeedScalar a, CeedVector x);
CEED_EXTERN int CeedVectorAXPBY(CeedVector y, CeedScalar a, CeedScalar b, CeedVector x);
CEED_EXTERN int CeedVectorPointwiseMult(CeedVector product, CeedVector x, CeedVector y);
CEED_EXTERN int CeedVectorReciprocal(CeedVector vector);
CEED_EXTERN int CeedVectorFilter(CeedVector x, CeedScalar threshold);
CEED_EXTERN int CeedVectorNorm(CeedVector vector, CeedNormType type, CeedScalar* norm);

/* ---- Restrictions ---- */

/* A value lies at offsets[element * nodes + node] + component * component_stride, or at the sum of
 * its node, component and element times the strides. `flips` negates nodes; `factors` has a row of
 * a tridiagonal matrix for each. At points, `offsets` holds each element's start within itself, one
 * start more, and then the points. All arrays are copied. */
CEED_EXTERN int CeedElemRestrictionCreateBlocked(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                 CeedInt block, CeedInt components,
                                                 CeedInt component_stride, CeedSize size,
                                                 CeedMemType where, CeedCopyMode mode,
                                                 const CeedInt* offsets,
                                                 CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateBlockedOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                         CeedInt block, CeedInt components,
                                                         CeedInt component_stride, CeedSize size,
                                                         CeedMemType where, CeedCopyMode mode,
                                                         const CeedInt* offsets, const bool* flips,
                                                         CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateBlockedCurlOriented(
    Ceed ceed, CeedInt elements, CeedInt nodes, CeedInt block, CeedInt components,
    CeedInt component_stride, CeedSize size, CeedMemType where, CeedCopyMode mode,
    const CeedInt* offsets, const CeedInt8* factors, CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateBlockedStrided(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                        CeedInt block, CeedInt components,
                                                        CeedSize size, const CeedInt strides[3],
                                                        CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreate(Ceed ceed, CeedInt elements, CeedInt nodes,
                                          CeedInt components, CeedInt component_stride,
                                          CeedSize size, CeedMemType where, CeedCopyMode mode,
                                          const CeedInt* offsets, CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                  CeedInt components, CeedInt component_stride,
                                                  CeedSize size, CeedMemType where,
                                                  CeedCopyMode mode, const CeedInt* offsets,
                                                  const bool* flips,
                                                  CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateCurlOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                      CeedInt components, CeedInt component_stride,
                                                      CeedSize size, CeedMemType where,
                                                      CeedCopyMode mode, const CeedInt* offsets,
                                                      const CeedInt8* factors,
                                                      CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateStrided(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                 CeedInt components, CeedSize size,
                                                 const CeedInt strides[3],
                                                 CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateAtPoints(Ceed ceed, CeedInt elements, CeedInt points,
                                                  CeedInt components, CeedSize size,
                                                  CeedMemType where, CeedCopyMode mode,
                                                  const CeedInt* offsets,
                                                  CeedElemRestriction* restriction);
CEED_EXTERN int CeedElemRestrictionCreateUnorientedCopy(CeedElemRestriction restriction,
                                                        CeedElemRestriction* copy);
CEED_EXTERN int CeedElemRestrictionCreateUnsignedCopy(CeedElemRestriction restriction,
                                                      CeedElemRestriction* copy);
CEED_EXTERN int CeedElemRestrictionCreateVector(CeedElemRestriction restriction, CeedVector* whole,
                                                CeedVector* by_element);

/* From the whole vector to the elements' values; the transpose adds. */
CEED_EXTERN int CeedElemRestrictionApply(CeedElemRestriction restriction,
                                         CeedTransposeMode direction, CeedVector from,
                                         CeedVector to, CeedRequest* request);
CEED_EXTERN int CeedElemRestrictionApplyBlock(CeedElemRestriction restriction, CeedInt block,
                                              CeedTransposeMode direction, CeedVector from,
                                              CeedVector to, CeedRequest* request);
CEED_EXTERN int CeedElemRestrictionApplyAtPointsInElement(CeedElemRestriction restriction,
                                                          CeedInt element,
                                                          CeedTransposeMode direction,
                                                          CeedVector from, CeedVector to,
                                                          CeedRequest* request);
CEED_EXTERN int CeedElemRestrictionGetMultiplicity(CeedElemRestriction restriction,
                                                   CeedVector counts);

CEED_EXTERN int CeedElemRestrictionReferenceCopy(CeedElemRestriction object,
                                                 CeedElemRestriction* copy);
CEED_EXTERN int CeedElemRestrictionDestroy(CeedElemRestriction* object);
CEED_EXTERN int CeedElemRestrictionSetNumViewTabs(CeedElemRestriction object, CeedInt tabs);
CEED_EXTERN int CeedElemRestrictionGetNumViewTabs(CeedElemRestriction object, CeedInt* tabs);
CEED_EXTERN int CeedElemRestrictionGetCeed(CeedElemRestriction object, Ceed* ceed);
CEED_EXTERN Ceed CeedElemRestrictionReturnCeed(CeedElemRestriction object);
CEED_EXTERN int CeedElemRestrictionView(CeedElemRestriction object, FILE* stream);
CEED_EXTERN int CeedElemRestrictionGetNumPoints(CeedElemRestriction restriction, CeedInt* points);
CEED_EXTERN int CeedElemRestrictionGetNumPointsInElement(CeedElemRestriction restriction,
                                                         CeedInt element, CeedInt* points);
CEED_EXTERN int CeedElemRestrictionGetMinMaxPointsInElement(CeedElemRestriction restriction,
                                                            CeedInt* least, CeedInt* most);
CEED_EXTERN int CeedElemRestrictionGetMinPointsInElement(CeedElemRestriction restriction,
                                                         CeedInt* least);
CEED_EXTERN int CeedElemRestrictionGetMaxPointsInElement(CeedElemRestriction restriction,
                                                         CeedInt* most);
CEED_EXTERN int CeedElemRestrictionGetNumElements(CeedElemRestriction self, CeedInt* result);
CEED_EXTERN int CeedElemRestrictionGetElementSize(CeedElemRestriction self, CeedInt* result);
CEED_EXTERN int CeedElemRestrictionGetNumComponents(CeedElemRestriction self, CeedInt* result);
CEED_EXTERN int CeedElemRestrictionGetCompStride(CeedElemRestriction self, CeedInt* result);
CEED_EXTERN int CeedElemRestrictionGetLVectorSize(CeedElemRestriction self, CeedSize* result);
CEED_EXTERN int CeedElemRestrictionGetEVectorSize(CeedElemRestriction self, CeedSize* result);
CEED_EXTERN int CeedElemRestrictionGetNumBlocks(CeedElemRestriction self, CeedInt* result);
CEED_EXTERN int CeedElemRestrictionGetBlockSize(CeedElemRestriction self, CeedInt* result);

/* ---- Bases ---- */

/* Matrices are [quantity][point][node], and those of a tensor basis are along one axis. */
CEED_EXTERN int CeedBasisCreateTensorH1Lagrange(Ceed ceed, CeedInt dimension, CeedInt components,
                                                CeedInt nodes, CeedInt points, CeedQuadMode rule,
                                                CeedBasis* basis);
CEED_EXTERN int CeedBasisCreateTensorH1(Ceed ceed, CeedInt dimension, CeedInt components,
                                        CeedInt nodes, CeedInt points, const CeedScalar* values,
                                        const CeedScalar* derivatives, const CeedScalar* places,
                                        const CeedScalar* weights, CeedBasis* basis);
CEED_EXTERN int CeedBasisCreateH1(Ceed ceed, CeedElemTopology topology, CeedInt components,
                                  CeedInt nodes, CeedInt points, const CeedScalar* values,
                                  const CeedScalar* derivatives, const CeedScalar* places,
                                  const CeedScalar* weights, CeedBasis* basis);
CEED_EXTERN int CeedBasisCreateHdiv(Ceed ceed, CeedElemTopology topology, CeedInt components,
                                    CeedInt nodes, CeedInt points, const CeedScalar* values,
                                    const CeedScalar* derivatives, const CeedScalar* places,
                                    const CeedScalar* weights, CeedBasis* basis);
CEED_EXTERN int CeedBasisCreateHcurl(Ceed ceed, CeedElemTopology topology, CeedInt components,
                                     CeedInt nodes, CeedInt points, const CeedScalar* values,
                                     const CeedScalar* derivatives, const CeedScalar* places,
                                     const CeedScalar* weights, CeedBasis* basis);
CEED_EXTERN int CeedBasisCreateProjection(CeedBasis from, CeedBasis to, CeedBasis* basis);

/* Nodes are [component][element][node], points [quantity][component][element][point], and `places`
 * [axis][element][point]. At a basis's own points on a CPU, the element runs fastest instead. */
CEED_EXTERN int CeedBasisApply(CeedBasis basis, CeedInt elements, CeedTransposeMode direction,
                               CeedEvalMode mode, CeedVector from, CeedVector to);
CEED_EXTERN int CeedBasisApplyAdd(CeedBasis basis, CeedInt elements, CeedTransposeMode direction,
                                  CeedEvalMode mode, CeedVector from, CeedVector to);
CEED_EXTERN int CeedBasisApplyAtPoints(CeedBasis basis, CeedInt elements, const CeedInt* counts,
                                       CeedTransposeMode direction, CeedEvalMode mode,
                                       CeedVector places, CeedVector from, CeedVector to);
CEED_EXTERN int CeedBasisApplyAddAtPoints(CeedBasis basis, CeedInt elements, const CeedInt* counts,
                                          CeedTransposeMode direction, CeedEvalMode mode,
                                          CeedVector places, CeedVector from, CeedVector to);

CEED_EXTERN int CeedBasisGetDimension(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetTopology(CeedBasis self, CeedElemTopology* result);
CEED_EXTERN int CeedBasisGetNumComponents(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetNumNodes(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetNumNodes1D(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetNumQuadraturePoints(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetNumQuadraturePoints1D(CeedBasis self, CeedInt* result);
CEED_EXTERN int CeedBasisGetQRef(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetQWeights(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetInterp(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetGrad(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetDiv(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetCurl(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetInterp1D(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisGetGrad1D(CeedBasis self, const CeedScalar** result);
CEED_EXTERN int CeedBasisReferenceCopy(CeedBasis object, CeedBasis* copy);
CEED_EXTERN int CeedBasisDestroy(CeedBasis* object);
CEED_EXTERN int CeedBasisSetNumViewTabs(CeedBasis object, CeedInt tabs);
CEED_EXTERN int CeedBasisGetNumViewTabs(CeedBasis object, CeedInt* tabs);
CEED_EXTERN int CeedBasisGetCeed(CeedBasis object, Ceed* ceed);
CEED_EXTERN Ceed CeedBasisReturnCeed(CeedBasis object);
CEED_EXTERN int CeedBasisView(CeedBasis object, FILE* stream);

/* Rules on [-1, 1]. */
CEED_EXTERN int CeedGaussQuadrature(CeedInt count, CeedScalar* points, CeedScalar* weights);
CEED_EXTERN int CeedLobattoQuadrature(CeedInt count, CeedScalar* points, CeedScalar* weights);

/* ---- QFunctions ---- */

/* Each field's array is [entry][point]. */
typedef int (*CeedQFunctionUser)(void* context, const CeedInt points, const CeedScalar* const* in,
                                 CeedScalar* const* out);

/* `place` is "path:name", as CEED_QFUNCTION defines it. Fields are numbered as they are added. */
CEED_EXTERN int CeedQFunctionReferenceCopy(CeedQFunction object, CeedQFunction* copy);
CEED_EXTERN int CeedQFunctionDestroy(CeedQFunction* object);
CEED_EXTERN int CeedQFunctionSetNumViewTabs(CeedQFunction object, CeedInt tabs);
CEED_EXTERN int CeedQFunctionGetNumViewTabs(CeedQFunction object, CeedInt* tabs);
CEED_EXTERN int CeedQFunctionGetCeed(CeedQFunction object, Ceed* ceed);
CEED_EXTERN Ceed CeedQFunctionReturnCeed(CeedQFunction object);
CEED_EXTERN int CeedQFunctionView(CeedQFunction object, FILE* stream);
CEED_EXTERN int CeedQFunctionCreateInterior(Ceed ceed, CeedInt vector_length,
                                            CeedQFunctionUser compiled, const char* place,
                                            CeedQFunction* function);
CEED_EXTERN int CeedQFunctionCreateInteriorByName(Ceed ceed, const char* name,
                                                  CeedQFunction* function);
CEED_EXTERN int CeedQFunctionCreateIdentity(Ceed ceed, CeedInt size, CeedEvalMode input_mode,
                                            CeedEvalMode output_mode, CeedQFunction* function);
CEED_EXTERN int CeedQFunctionAddInput(CeedQFunction function, const char* name, CeedInt size,
                                      CeedEvalMode mode);
CEED_EXTERN int CeedQFunctionAddOutput(CeedQFunction function, const char* name, CeedInt size,
                                       CeedEvalMode mode);
CEED_EXTERN int CeedQFunctionSetContext(CeedQFunction function, CeedQFunctionContext context);
CEED_EXTERN int CeedQFunctionSetContextWritable(CeedQFunction function, bool is_writable);
CEED_EXTERN int CeedQFunctionSetUserFlopsEstimate(CeedQFunction function, CeedSize flops);
CEED_EXTERN int CeedQFunctionApply(CeedQFunction function, CeedInt points, CeedVector* inputs,
                                   CeedVector* outputs);

/* Fields belong to their QFunction. */
CEED_EXTERN int CeedQFunctionGetFields(CeedQFunction function, CeedInt* input_count,
                                       CeedQFunctionField** inputs, CeedInt* output_count,
                                       CeedQFunctionField** outputs);
CEED_EXTERN int CeedQFunctionFieldGetData(CeedQFunctionField field, const char** name,
                                          CeedInt* size, CeedEvalMode* mode);
CEED_EXTERN int CeedQFunctionFieldGetName(CeedQFunctionField field, const char** name);
CEED_EXTERN int CeedQFunctionFieldGetSize(CeedQFunctionField field, CeedInt* size);
CEED_EXTERN int CeedQFunctionFieldGetEvalMode(CeedQFunctionField field, CeedEvalMode* mode);

/* A context is bytes that a QFunction receives, locked as a vector is. The `data` of Get, Take and
 * Restore is the address of a pointer. */
typedef int (*CeedQFunctionContextDataDestroyUser)(void* data);
CEED_EXTERN int CeedQFunctionContextCreate(Ceed ceed, CeedQFunctionContext* context);
CEED_EXTERN int CeedQFunctionContextSetData(CeedQFunctionContext context, CeedMemType where,
                                            CeedCopyMode mode, size_t bytes, void* data);
CEED_EXTERN int CeedQFunctionContextTakeData(CeedQFunctionContext context, CeedMemType where,
                                             void* data);
CEED_EXTERN int CeedQFunctionContextGetData(CeedQFunctionContext context, CeedMemType where,
                                            void* data);
CEED_EXTERN int CeedQFunctionContextGetDataRead(CeedQFunctionContext context, CeedMemType where,
                                                void* data);
CEED_EXTERN int CeedQFunctionContextRestoreData(CeedQFunctionContext context, void* data);
CEED_EXTERN int CeedQFunctionContextRestoreDataRead(CeedQFunctionContext context, void* data);
CEED_EXTERN int CeedQFunctionContextSetDataDestroy(CeedQFunctionContext context, CeedMemType where,
                                                   CeedQFunctionContextDataDestroyUser destroy);
CEED_EXTERN int CeedQFunctionContextGetContextSize(CeedQFunctionContext context, size_t* bytes);
CEED_EXTERN int CeedQFunctionContextReferenceCopy(CeedQFunctionContext object,
                                                  CeedQFunctionContext* copy);
CEED_EXTERN int CeedQFunctionContextDestroy(CeedQFunctionContext* object);
CEED_EXTERN int CeedQFunctionContextSetNumViewTabs(CeedQFunctionContext object, CeedInt tabs);
CEED_EXTERN int CeedQFunctionContextGetNumViewTabs(CeedQFunctionContext object, CeedInt* tabs);
CEED_EXTERN int CeedQFunctionContextView(CeedQFunctionContext object, FILE* stream);

/* Named parts of a context. Labels belong to it. */
CEED_EXTERN int CeedQFunctionContextGetAllFieldLabels(CeedQFunctionContext context,
                                                      const CeedContextFieldLabel** labels,
                                                      CeedInt* count);
CEED_EXTERN int CeedContextFieldLabelGetDescription(CeedContextFieldLabel label, const char** name,
                                                    size_t* offset, size_t* count,
                                                    const char** description,
                                                    CeedContextFieldType* type);
CEED_EXTERN int CeedQFunctionContextRegisterDouble(CeedQFunctionContext context, const char* name,
                                                   size_t offset, size_t count,
                                                   const char* description);
CEED_EXTERN int CeedQFunctionContextRegisterInt32(CeedQFunctionContext context, const char* name,
                                                  size_t offset, size_t count,
                                                  const char* description);
CEED_EXTERN int CeedQFunctionContextRegisterBoolean(CeedQFunctionContext context, const char* name,
                                                    size_t offset, size_t count,
                                                    const char* description);

/* ---- Operators ---- */

/* An operator cannot be changed after its first use. The derivatives are not used. */
CEED_EXTERN int CeedOperatorReferenceCopy(CeedOperator object, CeedOperator* copy);
CEED_EXTERN int CeedOperatorDestroy(CeedOperator* object);
CEED_EXTERN int CeedOperatorSetNumViewTabs(CeedOperator object, CeedInt tabs);
CEED_EXTERN int CeedOperatorGetNumViewTabs(CeedOperator object, CeedInt* tabs);
CEED_EXTERN int CeedOperatorGetCeed(CeedOperator object, Ceed* ceed);
CEED_EXTERN Ceed CeedOperatorReturnCeed(CeedOperator object);
CEED_EXTERN int CeedOperatorView(CeedOperator object, FILE* stream);
CEED_EXTERN int CeedOperatorCreate(Ceed ceed, CeedQFunction function, CeedQFunction derivative,
                                   CeedQFunction transposed_derivative, CeedOperator* op);
CEED_EXTERN int CeedOperatorCreateAtPoints(Ceed ceed, CeedQFunction function,
                                           CeedQFunction derivative,
                                           CeedQFunction transposed_derivative, CeedOperator* op);
CEED_EXTERN int CeedOperatorSetField(CeedOperator op, const char* name,
                                     CeedElemRestriction restriction, CeedBasis basis,
                                     CeedVector vector);
CEED_EXTERN int CeedOperatorAtPointsSetPoints(CeedOperator op, CeedElemRestriction lists,
                                              CeedVector coordinates);
CEED_EXTERN int CeedOperatorAtPointsGetPoints(CeedOperator op, CeedElemRestriction* lists,
                                              CeedVector* coordinates);
CEED_EXTERN int CeedOperatorSetName(CeedOperator op, const char* name);
CEED_EXTERN int CeedOperatorCheckReady(CeedOperator op);
CEED_EXTERN int CeedOperatorViewTerse(CeedOperator op, FILE* stream);

/* Apply overwrites every output, ApplyAdd adds to every output, and ApplyAddActive adds to `y` and
 * overwrites the others. */
CEED_EXTERN int CeedOperatorApply(CeedOperator op, CeedVector x, CeedVector y,
                                  CeedRequest* request);
CEED_EXTERN int CeedOperatorApplyAdd(CeedOperator op, CeedVector x, CeedVector y,
                                     CeedRequest* request);
CEED_EXTERN int CeedOperatorApplyAddActive(CeedOperator op, CeedVector x, CeedVector y,
                                           CeedRequest* request);

/* Sums of any number of operators, which run in order. Their getters take no reference. */
CEED_EXTERN int CeedOperatorCreateComposite(Ceed ceed, CeedOperator* op);
CEED_EXTERN int CeedOperatorCompositeAddSub(CeedOperator op, CeedOperator part);
CEED_EXTERN int CeedOperatorCompositeGetSubByName(CeedOperator op, const char* name,
                                                  CeedOperator* part);
CEED_EXTERN int CeedOperatorCompositeSetSequential(CeedOperator op, bool is_sequential);
CEED_EXTERN int CeedOperatorCompositeIsSequential(CeedOperator self, bool* result);
CEED_EXTERN int CeedOperatorCompositeGetNumSub(CeedOperator self, CeedInt* result);
CEED_EXTERN int CeedOperatorCompositeGetSubList(CeedOperator self, CeedOperator** result);
CEED_EXTERN int CeedOperatorCompositeGetMultiplicity(CeedOperator op, CeedInt skip_count,
                                                     CeedInt* skipped, CeedVector sharers);

/* A label reaches the field of that name in the context of every sub-operator. */
CEED_EXTERN int CeedOperatorGetContext(CeedOperator op, CeedQFunctionContext* context);
CEED_EXTERN int CeedOperatorGetContextFieldLabel(CeedOperator op, const char* name,
                                                 CeedContextFieldLabel* label);
CEED_EXTERN int CeedOperatorSetContextDouble(CeedOperator op, CeedContextFieldLabel label,
                                             double* values);
CEED_EXTERN int CeedOperatorGetContextDoubleRead(CeedOperator op, CeedContextFieldLabel label,
                                                 size_t* count, const double** values);
CEED_EXTERN int CeedOperatorRestoreContextDoubleRead(CeedOperator op, CeedContextFieldLabel label,
                                                     const double** values);
CEED_EXTERN int CeedOperatorSetContextInt32(CeedOperator op, CeedContextFieldLabel label,
                                            int32_t* values);
CEED_EXTERN int CeedOperatorGetContextInt32Read(CeedOperator op, CeedContextFieldLabel label,
                                                size_t* count, const int32_t** values);
CEED_EXTERN int CeedOperatorRestoreContextInt32Read(CeedOperator op, CeedContextFieldLabel label,
                                                    const int32_t** values);
CEED_EXTERN int CeedOperatorSetContextBoolean(CeedOperator op, CeedContextFieldLabel label,
                                              bool* values);
CEED_EXTERN int CeedOperatorGetContextBooleanRead(CeedOperator op, CeedContextFieldLabel label,
                                                  size_t* count, const bool** values);
CEED_EXTERN int CeedOperatorRestoreContextBooleanRead(CeedOperator op, CeedContextFieldLabel label,
                                                      const bool** values);

/* Matrices of linear operators. Entries with the same row and column are to be summed, and the
 * caller frees `rows` and `columns`. Point blocks are [node][output][input]. */
CEED_EXTERN int CeedOperatorLinearAssembleDiagonal(CeedOperator op, CeedVector diagonal,
                                                   CeedRequest* request);
CEED_EXTERN int CeedOperatorLinearAssembleAddDiagonal(CeedOperator op, CeedVector diagonal,
                                                      CeedRequest* request);
CEED_EXTERN int CeedOperatorLinearAssemblePointBlockDiagonal(CeedOperator op, CeedVector blocks,
                                                             CeedRequest* request);
CEED_EXTERN int CeedOperatorLinearAssembleAddPointBlockDiagonal(CeedOperator op, CeedVector blocks,
                                                                CeedRequest* request);
CEED_EXTERN int CeedOperatorLinearAssemblePointBlockDiagonalSymbolic(CeedOperator op,
                                                                     CeedSize* count,
                                                                     CeedInt** rows,
                                                                     CeedInt** columns);
CEED_EXTERN int CeedOperatorLinearAssembleGetNumEntries(CeedOperator op, CeedSize* count);
CEED_EXTERN int CeedOperatorLinearAssembleSymbolic(CeedOperator op, CeedSize* count, CeedInt** rows,
                                                   CeedInt** columns);
CEED_EXTERN int CeedOperatorLinearAssemble(CeedOperator op, CeedVector values);
CEED_EXTERN int CeedOperatorLinearAssembleQFunction(CeedOperator op, CeedVector* matrices,
                                                    CeedElemRestriction* layout,
                                                    CeedRequest* request);
CEED_EXTERN int CeedOperatorLinearAssembleQFunctionBuildOrUpdate(CeedOperator op,
                                                                 CeedVector* matrices,
                                                                 CeedElemRestriction* layout,
                                                                 CeedRequest* request);
CEED_EXTERN int CeedOperatorSetQFunctionAssemblyReuse(CeedOperator op, bool reuses);
CEED_EXTERN int CeedOperatorSetQFunctionAssemblyDataUpdateNeeded(CeedOperator op, bool is_stale);
CEED_EXTERN int CeedOperatorAssemblyDataStrip(CeedOperator op);

/* A coarser level with its transfers, and approximate inverses of the elements' matrices. `sharers`
 * says how many ranks or sub-operators have each fine entry. Results that are not wanted may be
 * null. */
CEED_EXTERN int CeedOperatorMultigridLevelCreate(CeedOperator fine, CeedVector sharers,
                                                 CeedElemRestriction restriction, CeedBasis basis,
                                                 CeedOperator* coarse, CeedOperator* to_fine,
                                                 CeedOperator* to_coarse);
CEED_EXTERN int CeedOperatorMultigridLevelCreateTensorH1(
    CeedOperator fine, CeedVector sharers, CeedElemRestriction restriction, CeedBasis basis,
    const CeedScalar* matrix, CeedOperator* coarse, CeedOperator* to_fine, CeedOperator* to_coarse);
CEED_EXTERN int CeedOperatorMultigridLevelCreateH1(CeedOperator fine, CeedVector sharers,
                                                   CeedElemRestriction restriction, CeedBasis basis,
                                                   const CeedScalar* matrix, CeedOperator* coarse,
                                                   CeedOperator* to_fine, CeedOperator* to_coarse);
CEED_EXTERN int CeedOperatorCreateFDMElementInverse(CeedOperator op, CeedOperator* inverse,
                                                    CeedRequest* request);

/* Fields belong to their operator. */
CEED_EXTERN int CeedOperatorGetActiveVectorLengths(CeedOperator op, CeedSize* input_size,
                                                   CeedSize* output_size);
CEED_EXTERN int CeedOperatorGetFields(CeedOperator op, CeedInt* input_count,
                                      CeedOperatorField** inputs, CeedInt* output_count,
                                      CeedOperatorField** outputs);
CEED_EXTERN int CeedOperatorGetFieldByName(CeedOperator op, const char* name,
                                           CeedOperatorField* field);
CEED_EXTERN int CeedOperatorFieldGetData(CeedOperatorField field, const char** name,
                                         CeedElemRestriction* restriction, CeedBasis* basis,
                                         CeedVector* vector);
CEED_EXTERN int CeedOperatorFieldGetName(CeedOperatorField field, const char** name);
CEED_EXTERN int CeedOperatorFieldGetElemRestriction(CeedOperatorField field,
                                                    CeedElemRestriction* restriction);
CEED_EXTERN int CeedOperatorFieldGetBasis(CeedOperatorField field, CeedBasis* basis);
CEED_EXTERN int CeedOperatorFieldGetVector(CeedOperatorField field, CeedVector* vector);
CEED_EXTERN int CeedOperatorGetName(CeedOperator self, const char** result);
CEED_EXTERN int CeedOperatorGetNumElements(CeedOperator self, CeedInt* result);
CEED_EXTERN int CeedOperatorGetNumQuadraturePoints(CeedOperator self, CeedInt* result);
CEED_EXTERN int CeedOperatorIsAtPoints(CeedOperator self, bool* result);
CEED_EXTERN int CeedOperatorGetFlopsEstimate(CeedOperator op, CeedSize* flops);

/* Older names. */
#define CeedCompositeOperatorCreate CeedOperatorCreateComposite
#define CeedCompositeOperatorAddSub CeedOperatorCompositeAddSub
#define CeedCompositeOperatorGetNumSub CeedOperatorCompositeGetNumSub
#define CeedCompositeOperatorGetSubList CeedOperatorCompositeGetSubList
#define CeedCompositeOperatorGetSubByName CeedOperatorCompositeGetSubByName
#define CeedCompositeOperatorGetMultiplicity CeedOperatorCompositeGetMultiplicity

static inline CeedInt CeedIntMin(CeedInt x, CeedInt y) { return y < x ? y : x; }
static inline CeedInt CeedIntMax(CeedInt x, CeedInt y) { return y > x ? y : x; }
static inline CeedInt CeedIntPow(CeedInt x, CeedInt exponent) {
  CeedInt product = 1;
  for (; exponent > 0; --exponent) product *= x;
  return product;
}

#endif
