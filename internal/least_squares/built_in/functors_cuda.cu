#include "internal/least_squares/built_in/functors.h"
