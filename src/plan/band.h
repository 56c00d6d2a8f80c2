/* The extent of an observation's band, whichever way its channels run. */
#ifndef USW_PLAN_BAND_H
#define USW_PLAN_BAND_H

#include <math.h>

#include "unsweep/observation.h"

/* The centres of the highest and the lowest channel. */
static inline void usw_band_edges(const usw_header *header, double *top, double *bottom)
{
    *top = *bottom = header->freqs[0];
    for (int64_t chan = 1; chan < header->nchans; chan++) {
        *top = fmax(*top, header->freqs[chan]);
        *bottom = fmin(*bottom, header->freqs[chan]);
    }
}

#endif
