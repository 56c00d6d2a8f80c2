#include "base/clock.h"

#include <time.h>

#include "base/numbers.h"

double usw_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double usw_epoch_mjd(usw_epoch epoch)
{
    return (double)epoch.mjd + epoch.seconds / USW_DAY;
}

usw_epoch usw_epoch_from_mjd(double mjd)
{
    const double day = floor(mjd);
    return (usw_epoch){(int64_t)day, (mjd - day) * USW_DAY};
}

usw_epoch usw_epoch_add(usw_epoch epoch, double seconds)
{
    const double total = epoch.seconds + seconds, days = floor(total / USW_DAY);
    return (usw_epoch){epoch.mjd + (int64_t)days, total - days * USW_DAY};
}

double usw_epoch_since(usw_epoch to, usw_epoch from)
{
    return (double)(to.mjd - from.mjd) * USW_DAY + (to.seconds - from.seconds);
}
