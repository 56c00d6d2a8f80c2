#include "search/barycentre.h"

#include <erfa.h>
#include <erfam.h>
#include <strings.h>

#include "base/numbers.h"

/* East longitude and latitude in degrees. An error of 0.01 degree, or of 1 km in height, moves a period by
 * 3e-10 of itself. */
static const struct {
    const char *name;
    double longitude, latitude;
} SITES[] = {
    {"Arecibo", -66.75, 18.34},  {"ATA", -121.47, 40.82},  {"CHIME", -119.62, 49.32},
    {"Effelsberg", 6.88, 50.52}, {"FAST", 106.86, 25.65},  {"e-MERLIN", -2.31, 53.24},
    {"GBT", -79.84, 38.43},      {"GMRT", 74.05, 19.09},   {"Jodrell", -2.31, 53.24},
    {"KAT-7", 21.41, -30.72},    {"LOFAR", 6.87, 52.92},   {"LWA", -107.63, 34.07},
    {"MeerKAT", 21.44, -30.71},  {"MOST", 149.42, -35.37}, {"MWA", 116.67, -26.70},
    {"Nancay", 2.20, 47.37},     {"NenuFAR", 2.19, 47.38}, {"Ooty", 76.67, 11.38},
    {"Parkes", 148.26, -33.00},  {"SRT", 9.25, 39.49},     {"VLA", -107.62, 34.08},
    {"WSRT", 6.63, 52.92},
};

static double factor_at(const usw_header *header, double longitude, double latitude)
{
    const double middle = header->start.seconds + (double)header->nsamples * header->tsamp / 2;
    eraASTROM observer;
    double origins, direction[3];
    /* UT1 - UTC and polar motion matter even less than the site's rounding. A positive status only says that
     * the leap seconds of that year are not known. */
    if (eraApco13(ERFA_DJM0 + (double)header->start.mjd, middle / USW_DAY, 0, longitude * ERFA_DD2R,
                  latitude * ERFA_DD2R, 0, 0, 0, 0, 0, 0, 0, &observer, &origins) < 0)
        return NAN;
    eraS2c(header->ra * ERFA_DD2R, header->dec * ERFA_DD2R, direction);
    /* A telescope that moves towards the source sees a shorter period. */
    return 1 + eraPdp(observer.v, direction);
}

double usw_barycentric_factor(const usw_header *header)
{
    if (header->barycentric)
        return 1;
    /* ERFA's ephemeris holds from 1900 to 2100; files with no date have an MJD of 0. */
    if (!isfinite(header->ra + header->dec) || header->start.mjd < 15020 || header->start.mjd > 88069)
        return NAN;
    for (size_t i = 0; i < USW_COUNT(SITES); i++)
        if (strcasecmp(header->telescope, SITES[i].name) == 0)
            return factor_at(header, SITES[i].longitude, SITES[i].latitude);
    return NAN;
}
