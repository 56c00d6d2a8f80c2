/* Makes a simulation's samples in stretches of time, on several threads. */
#ifndef USW_SIMULATE_GENERATE_H
#define USW_SIMULATE_GENERATE_H

#include "simulate/sky.h"

/* Receives bytes of one stream of [time][chan] samples: the only one of a filterbank, or one of the four
 * parts of voltages. It is called from several threads at once, and in no order. */
typedef usw_status (*usw_sim_sink)(void *context, int part, int64_t offset, const void *data, size_t bytes);

usw_status usw_sky_generate(const usw_sky *sky, usw_sim_sink sink, void *context);

#endif
