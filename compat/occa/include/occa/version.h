#pragma once

// Which OCCA a program was written for. With 2, `size()` and the counts and offsets of copies are
// in entries; with 1 they are in bytes.
#ifndef OCCA_API_VERSION
#define OCCA_API_VERSION 2
#endif

#if OCCA_API_VERSION == 1
#define OCCA_MAJOR_VERSION 1
#define OCCA_MINOR_VERSION 6
#define OCCA_VERSION 10600
#define OCCA_VERSION_STR "1.6.0"
#elif OCCA_API_VERSION == 2
#define OCCA_MAJOR_VERSION 2
#define OCCA_MINOR_VERSION 0
#define OCCA_VERSION 20000
#define OCCA_VERSION_STR "2.0.0"
#else
#error "OCCA_API_VERSION must be 1 or 2"
#endif
#define OCCA_PATCH_VERSION 0
#define OKL_VERSION OCCA_VERSION
#define OKL_VERSION_STR OCCA_VERSION_STR

/// Tells this adapter from OCCA itself.
#define OCCA_IS_KILN 1
