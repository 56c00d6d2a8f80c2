/* The dedispersion stage's operations that have a file of their own. */
#ifndef USW_BACKEND_CPU_DEDISPERSE_H
#define USW_BACKEND_CPU_DEDISPERSE_H

#include "backend/cpu/row_fft.h"
#include "backend/stages/dedisperse.h"

usw_status usw_cpu_dedisperse_sum(usw_device *device, const usw_sum_args *args);
usw_status usw_cpu_dedisperse_spread(usw_device *device, const usw_sum_args *args);

#endif
