#pragma once
// OCCA's C interface, served by Kiln. Each function mirrors a member of the C++ interface. The
// Fortran module is generated from the declarations between the two marks below.

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include <occa/dtype_list.h>
#include <occa/version.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int64_t occaDim_t;
typedef uint64_t occaUDim_t;

typedef struct {
  occaUDim_t x, y, z;
} occaDim;

/// Any handle or value. An object lives until `occaFree`.
typedef struct {
  int magicHeader;
  int type;
  occaUDim_t bytes;
  bool needsFree;
  union {
    char* ptr;
    int8_t int8_;
    uint8_t uint8_;
    int16_t int16_;
    uint16_t uint16_;
    int32_t int32_;
    uint32_t uint32_;
    int64_t int64_;
    uint64_t uint64_;
    float float_;
    double double_;
  } value;
} occaType;

typedef occaType occaDevice, occaKernel, occaKernelBuilder, occaMemory, occaMemoryPool, occaStream,
    occaStreamTag, occaDtype, occaScope, occaJson;

typedef void (*occaTextFunction)(const char* text);
typedef occaTextFunction occaIoOutputFunction_t;

// Start of the Fortran interface.

/// The values of `occaType::type`.
enum {
  OCCA_UNDEFINED = 0,
  OCCA_DEFAULT = 1,
  OCCA_NULL = 2,
  OCCA_PTR = 3,
  OCCA_BOOL = 4,
  OCCA_INT8 = 5,
  OCCA_UINT8 = 6,
  OCCA_INT16 = 7,
  OCCA_UINT16 = 8,
  OCCA_INT32 = 9,
  OCCA_UINT32 = 10,
  OCCA_INT64 = 11,
  OCCA_UINT64 = 12,
  OCCA_FLOAT = 13,
  OCCA_DOUBLE = 14,
  OCCA_STRUCT = 15,
  OCCA_STRING = 16,
  OCCA_DEVICE = 17,
  OCCA_KERNEL = 18,
  OCCA_KERNELBUILDER = 19,
  OCCA_MEMORY = 20,
  OCCA_MEMORYPOOL = 21,
  OCCA_STREAM = 22,
  OCCA_STREAMTAG = 23,
  OCCA_DTYPE = 24,
  OCCA_SCOPE = 25,
  OCCA_JSON = 26
};

/// Kiln's addition. Without a handler, a failure throws `occa::exception`, which ends a C program
/// with its message. With one, the handler gets the message and the function returns
/// `occaUndefined`, zero or null.
void occaSetErrorHandler(occaTextFunction handler);
void occaOverrideStdout(occaTextFunction write);
void occaOverrideStderr(occaTextFunction write);

// Values.
bool occaIsUndefined(occaType value);
bool occaIsDefault(occaType value);
occaType occaPtr(const void* value);
occaType occaBool(bool value);
occaType occaInt8(int8_t value);
occaType occaUInt8(uint8_t value);
occaType occaInt16(int16_t value);
occaType occaUInt16(uint16_t value);
occaType occaInt32(int32_t value);
occaType occaUInt32(uint32_t value);
occaType occaInt64(int64_t value);
occaType occaUInt64(uint64_t value);
occaType occaChar(char value);
occaType occaUChar(unsigned char value);
occaType occaShort(short value);
occaType occaUShort(unsigned short value);
occaType occaInt(int value);
occaType occaUInt(unsigned int value);
occaType occaLong(long value);
occaType occaULong(unsigned long value);
occaType occaFloat(float value);
occaType occaDouble(double value);
occaType occaStruct(const void* value, occaUDim_t bytes);
occaType occaString(const char* str);
void occaFree(occaType* value);
void occaPrintTypeInfo(occaType value);

// The current device.
occaJson occaSettings(void);
void occaPrintModeInfo(void);
occaDevice occaHost(void);
occaDevice occaGetDevice(void);
void occaSetDevice(occaDevice device);
void occaSetDeviceFromString(const char* info);
occaJson occaDeviceProperties(void);
void occaFinish(void);
occaStream occaCreateStream(occaJson props);
occaStream occaGetStream(void);
void occaSetStream(occaStream stream);
occaStreamTag occaTagStream(void);
void occaWaitForTag(occaStreamTag tag);
double occaTimeBetweenTags(occaStreamTag startTag, occaStreamTag endTag);
occaKernel occaBuildKernel(const char* filename, const char* kernelName, occaJson props);
occaKernel occaBuildKernelFromString(const char* source, const char* kernelName, occaJson props);
occaKernel occaBuildKernelFromBinary(const char* filename, const char* kernelName, occaJson props);
occaMemory occaMalloc(occaUDim_t bytes, const void* src, occaJson props);
occaMemory occaTypedMalloc(occaUDim_t entries, occaDtype dtype, const void* src, occaJson props);
occaMemory occaWrapMemory(const void* ptr, occaUDim_t bytes, occaJson props);
occaMemory occaTypedWrapMemory(const void* ptr, occaUDim_t entries, occaDtype dtype,
                               occaJson props);
occaMemoryPool occaCreateMemoryPool(occaJson props);

// Devices and streams.
occaDevice occaCreateDevice(occaType info);
occaDevice occaCreateDeviceFromString(const char* info);
bool occaDeviceIsInitialized(occaDevice device);
const char* occaDeviceMode(occaDevice device);
const char* occaDeviceArch(occaDevice device);
occaJson occaDeviceGetProperties(occaDevice device);
occaJson occaDeviceGetKernelProperties(occaDevice device);
occaJson occaDeviceGetMemoryProperties(occaDevice device);
occaJson occaDeviceGetStreamProperties(occaDevice device);
occaUDim_t occaDeviceMemorySize(occaDevice device);
occaUDim_t occaDeviceMemoryAllocated(occaDevice device);
bool occaDeviceHasSeparateMemorySpace(occaDevice device);
void occaDeviceFinish(occaDevice device);
void occaDeviceFinishAll(occaDevice device);
occaStream occaDeviceCreateStream(occaDevice device, occaJson props);
occaStream occaDeviceGetStream(occaDevice device);
void occaDeviceSetStream(occaDevice device, occaStream stream);
occaStreamTag occaDeviceTagStream(occaDevice device);
void occaDeviceWaitForTag(occaDevice device, occaStreamTag tag);
double occaDeviceTimeBetweenTags(occaDevice device, occaStreamTag startTag, occaStreamTag endTag);
occaKernel occaDeviceBuildKernel(occaDevice device, const char* filename, const char* kernelName,
                                 occaJson props);
occaKernel occaDeviceBuildKernelFromString(occaDevice device, const char* source,
                                           const char* kernelName, occaJson props);
occaKernel occaDeviceBuildKernelFromBinary(occaDevice device, const char* filename,
                                           const char* kernelName, occaJson props);
occaMemory occaDeviceMalloc(occaDevice device, occaUDim_t bytes, const void* src, occaJson props);
occaMemory occaDeviceTypedMalloc(occaDevice device, occaUDim_t entries, occaDtype dtype,
                                 const void* src, occaJson props);
occaMemory occaDeviceWrapMemory(occaDevice device, const void* ptr, occaUDim_t bytes,
                                occaJson props);
occaMemory occaDeviceTypedWrapMemory(occaDevice device, const void* ptr, occaUDim_t entries,
                                     occaDtype dtype, occaJson props);
occaMemoryPool occaDeviceCreateMemoryPool(occaDevice device, occaJson props);
void occaStreamFinish(occaStream stream);
void* occaStreamUnwrap(occaStream stream);

// Memory. Sizes, counts and offsets are in entries, but in bytes for the forms that say so.
bool occaMemoryIsInitialized(occaMemory memory);
void* occaMemoryPtr(occaMemory memory);
occaDevice occaMemoryGetDevice(occaMemory memory);
occaJson occaMemoryGetProperties(occaMemory memory);
occaMemory occaMemorySlice(occaMemory memory, occaDim_t offset, occaDim_t count);
occaMemory occaMemoryClone(occaMemory memory);
void occaMemoryDetach(occaMemory memory);
occaUDim_t occaMemorySize(occaMemory memory);
void occaCopyMemToMem(occaMemory dest, occaMemory src, occaUDim_t count, occaUDim_t destOffset,
                      occaUDim_t srcOffset, occaJson props);
void occaCopyPtrToMem(occaMemory dest, const void* src, occaUDim_t count, occaUDim_t offset,
                      occaJson props);
void occaCopyMemToPtr(void* dest, occaMemory src, occaUDim_t count, occaUDim_t offset,
                      occaJson props);
occaUDim_t occaMemorySizeInBytes(occaMemory memory);
void occaCopyMemToMemInBytes(occaMemory dest, occaMemory src, occaUDim_t count,
                             occaUDim_t destOffset, occaUDim_t srcOffset, occaJson props);
void occaCopyPtrToMemInBytes(occaMemory dest, const void* src, occaUDim_t count, occaUDim_t offset,
                             occaJson props);
void occaCopyMemToPtrInBytes(void* dest, occaMemory src, occaUDim_t count, occaUDim_t offset,
                             occaJson props);

// Memory pools.
bool occaMemoryPoolIsInitialized(occaMemoryPool pool);
occaDevice occaMemoryPoolGetDevice(occaMemoryPool pool);
const char* occaMemoryPoolMode(occaMemoryPool pool);
occaJson occaMemoryPoolGetProperties(occaMemoryPool pool);
occaUDim_t occaMemoryPoolSize(occaMemoryPool pool);
occaUDim_t occaMemoryPoolReserved(occaMemoryPool pool);
occaUDim_t occaMemoryPoolNumReservations(occaMemoryPool pool);
occaUDim_t occaMemoryPoolAlignment(occaMemoryPool pool);
void occaMemoryPoolSetAlignment(occaMemoryPool pool, occaUDim_t alignment);
void occaMemoryPoolResize(occaMemoryPool pool, occaUDim_t bytes);
void occaMemoryPoolShrinkToFit(occaMemoryPool pool);
occaMemory occaMemoryPoolReserve(occaMemoryPool pool, occaUDim_t bytes);
occaMemory occaMemoryPoolTypedReserve(occaMemoryPool pool, occaUDim_t entries, occaDtype dtype);

// Kernels. The caller frees the two hash strings with `free`.
bool occaKernelIsInitialized(occaKernel kernel);
occaJson occaKernelGetProperties(occaKernel kernel);
occaDevice occaKernelGetDevice(occaKernel kernel);
const char* occaKernelName(occaKernel kernel);
const char* occaKernelSourceFilename(occaKernel kernel);
const char* occaKernelBinaryFilename(occaKernel kernel);
const char* occaKernelHash(occaKernel kernel);
const char* occaKernelFullHash(occaKernel kernel);
int occaKernelMaxDims(occaKernel kernel);
occaDim occaKernelMaxOuterDims(occaKernel kernel);
occaDim occaKernelMaxInnerDims(occaKernel kernel);
void occaKernelSetRunDims(occaKernel kernel, occaDim outerDims, occaDim innerDims);
void occaKernelPushArg(occaKernel kernel, occaType arg);
void occaKernelClearArgs(occaKernel kernel);
void occaKernelRunFromArgs(occaKernel kernel);
void occaKernelRunWithArgs(occaKernel kernel, int argc, const occaType* args);

// Inline kernels.
occaScope occaCreateScope(occaJson props);
void occaScopeAdd(occaScope scope, const char* name, occaType value);
void occaScopeAddConst(occaScope scope, const char* name, occaType value);
occaKernelBuilder occaCreateKernelBuilder(const char* kernelSource, const char* kernelName);
void occaKernelBuilderRun(occaKernelBuilder kernelBuilder, occaScope scope);

// Data types.
occaDtype occaCreateDtype(const char* name, int bytes);
occaDtype occaCreateDtypeTuple(occaDtype dtype, int size);
const char* occaDtypeName(occaDtype dtype);
int occaDtypeBytes(occaDtype dtype);
void occaDtypeRegisterType(occaDtype dtype);
bool occaDtypeIsRegistered(occaDtype dtype);
void occaDtypeAddField(occaDtype dtype, const char* field, occaDtype fieldType);
bool occaDtypesAreEqual(occaDtype a, occaDtype b);
bool occaDtypesMatch(occaDtype a, occaDtype b);

// JSON. A member or element is borrowed from its parent. The caller frees a dump with `free`.
occaJson occaCreateJson(void);
occaJson occaJsonParse(const char* text);
occaJson occaJsonRead(const char* filename);
void occaJsonWrite(occaJson j, const char* filename);
const char* occaJsonDump(occaJson j, int indent);
bool occaJsonIsBoolean(occaJson j);
bool occaJsonIsNumber(occaJson j);
bool occaJsonIsString(occaJson j);
bool occaJsonIsArray(occaJson j);
bool occaJsonIsObject(occaJson j);
void occaJsonCastToBoolean(occaJson j);
void occaJsonCastToNumber(occaJson j);
void occaJsonCastToString(occaJson j);
void occaJsonCastToArray(occaJson j);
void occaJsonCastToObject(occaJson j);
bool occaJsonGetBoolean(occaJson j);
occaType occaJsonGetNumber(occaJson j, int type);
const char* occaJsonGetString(occaJson j);
occaType occaJsonObjectGet(occaJson j, const char* key, occaType defaultValue);
void occaJsonObjectSet(occaJson j, const char* key, occaType value);
bool occaJsonObjectHas(occaJson j, const char* key);
int occaJsonArraySize(occaJson j);
occaType occaJsonArrayGet(occaJson j, int index);
void occaJsonArrayPush(occaJson j, occaType value);
void occaJsonArrayPop(occaJson j);
void occaJsonArrayInsert(occaJson j, int index, occaType value);
void occaJsonArrayClear(occaJson j);

// End of the Fortran interface.

void occaKernelRunN(occaKernel kernel, int argc, ...);
void occaKernelVaRun(occaKernel kernel, int argc, va_list args);
/// `values` is a kernel and then its arguments.
void occaKernelRunList(const occaType* values, size_t count);

extern const occaType occaNull, occaUndefined, occaDefault, occaTrue, occaFalse;
extern const occaUDim_t occaAllBytes;

extern const occaDtype occaDtypeNone, occaDtypeVoid, occaDtypeByte;
#define OCCA_DECLARE(name, c_name, ...) extern const occaDtype occaDtype##c_name;
OCCA_SCALAR_DTYPES(OCCA_DECLARE)
#undef OCCA_DECLARE
#define OCCA_DECLARE(stem, c_stem, lane) \
  extern const occaDtype occaDtype##c_stem##2, occaDtype##c_stem##3, occaDtype##c_stem##4;
OCCA_VECTOR_DTYPES(OCCA_DECLARE)
#undef OCCA_DECLARE

#ifdef __cplusplus
}
#endif

/// `occaKernelRun(kernel, arguments...)`
#define occaKernelRun(...)                                                  \
  do {                                                                      \
    const occaType occa_values[] = {__VA_ARGS__};                           \
    occaKernelRunList(occa_values, sizeof(occa_values) / sizeof(occaType)); \
  } while (0)

#ifndef OCCA_JIT
/// `OCCA_JIT(scope, (loops))` builds and launches the loops as a kernel.
#define OCCA_JIT(scope, source)                                                    \
  do {                                                                             \
    occaKernelBuilder occa_builder = occaCreateKernelBuilder(#source, "occa_jit"); \
    occaKernelBuilderRun(occa_builder, scope);                                     \
    occaFree(&occa_builder);                                                       \
  } while (0)
#endif

#if OCCA_API_VERSION == 1
#define occaMemorySize occaMemorySizeInBytes
#define occaCopyMemToMem occaCopyMemToMemInBytes
#define occaCopyPtrToMem occaCopyPtrToMemInBytes
#define occaCopyMemToPtr occaCopyMemToPtrInBytes
#endif
