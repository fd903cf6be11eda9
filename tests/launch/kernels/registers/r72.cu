#include "hungry.cuh"
