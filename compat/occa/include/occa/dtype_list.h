#pragma once

// The built-in data types, as X(name in C++, name in C, C type, name in a kernel).
#define OCCA_SCALAR_DTYPES(X)                   \
  X(bool_, Bool, bool, "bool")                  \
  X(char_, Char, char, "char")                  \
  X(short_, Short, short, "short")              \
  X(int_, Int, int, "int")                      \
  X(long_, Long, long, "long")                  \
  X(float_, Float, float, "float")              \
  X(double_, Double, double, "double")          \
  X(int8, Int8, int8_t, "char")                 \
  X(uint8, Uint8, uint8_t, "unsigned char")     \
  X(int16, Int16, int16_t, "short")             \
  X(uint16, Uint16, uint16_t, "unsigned short") \
  X(int32, Int32, int32_t, "int")               \
  X(uint32, Uint32, uint32_t, "unsigned int")   \
  X(int64, Int64, int64_t, "long")              \
  X(uint64, Uint64, uint64_t, "unsigned long")

// The vector types, as X(stem in C++, stem in C, type of a lane). Each has 2, 3 and 4 lanes.
#define OCCA_VECTOR_DTYPES(X) \
  X(char, Char, char_)        \
  X(uchar, Uchar, uint8)      \
  X(short, Short, short_)     \
  X(ushort, Ushort, uint16)   \
  X(int, Int, int_)           \
  X(uint, Uint, uint32)       \
  X(long, Long, long_)        \
  X(ulong, Ulong, uint64)     \
  X(float, Float, float_)     \
  X(double, Double, double_)
