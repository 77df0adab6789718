#pragma once
#include <occa.h>
