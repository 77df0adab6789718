#pragma once
#include <occa.hpp>
