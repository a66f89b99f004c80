#include "internal/least_squares/built_in/colmap.h"
