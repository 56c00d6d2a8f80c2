/* Wall-clock time, and arithmetic on epochs. */
#ifndef USW_BASE_CLOCK_H
#define USW_BASE_CLOCK_H

#include "unsweep/observation.h"

/* Seconds on a monotonic clock. */
double usw_now(void);

usw_epoch usw_epoch_from_mjd(double mjd);
usw_epoch usw_epoch_add(usw_epoch epoch, double seconds);

/* Seconds from `from` to `to`, counting 86400 to a day. */
double usw_epoch_since(usw_epoch to, usw_epoch from);

#endif
