/* Opening telescope files. Frequencies are in MHz, times in seconds and angles in degrees. */
#ifndef UNSWEEP_OBSERVATION_H
#define UNSWEEP_OBSERVATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unsweep/status.h"

typedef enum { USW_VOLTAGE, USW_INTENSITY, USW_SERIES } usw_kind;

/* A UTC time in two parts, since one double resolves only a microsecond. */
typedef struct {
    int64_t mjd;
    double seconds; /* since the start of that day */
} usw_epoch;

typedef struct {
    const char *format;
    usw_kind kind;
    char source[81];
    char telescope[41];  /* PRESTO's name for it; empty if unknown */
    char instrument[41]; /* empty if unknown */
    double ra, dec;      /* J2000; NaN if unknown */
    usw_epoch start;     /* of the first sample */
    bool barycentric;
    double tsamp;
    int64_t nsamples; /* gaps included; -1 for a pipe whose end has not been reached */
    int64_t nchans;   /* subbands, for voltages */
    int npol, nbits;
    const double *freqs; /* each channel's centre, in the file's order; owned by the observation */
    double foff;         /* the width of a channel, negative where the band falls */
    double refdm;        /* the DM removed within channels, or from a time series; 0 if none */
} usw_header;

typedef enum { USW_SIDEBAND_AUTO, USW_SIDEBAND_UPPER, USW_SIDEBAND_LOWER } usw_sideband;

/* Receives a warning or a remark, as one line without its newline. */
typedef void (*usw_message_fn)(void *user, const char *text);

/* Fill with usw_open_options_init. NaN and NULL leave a value as the file has it. */
typedef struct {
    double start, duration; /* the part to use; a duration of 0 runs to the end */
    int part;               /* LOFAR part to open instead of the one named; -1 for the one named */
    usw_sideband sideband;
    const char *header_file; /* a SIGPROC header that supplies the metadata */
    const char *source, *telescope;
    double ra, dec, tstart_mjd, tsamp, fch1, foff, refdm;
    usw_message_fn message;
    void *user;
} usw_open_options;

typedef struct usw_observation usw_observation;

USW_API void usw_open_options_init(usw_open_options *options);

/* Opens several files as one observation, ordered by their start times; "-" is standard input.
 * The format is recognised from the content. `options` may be NULL. */
USW_API usw_status usw_observation_open(const char *const *paths, size_t npaths,
                                        const usw_open_options *options, usw_observation **observation);
USW_API void usw_observation_close(usw_observation *observation);
USW_API const usw_header *usw_observation_header(const usw_observation *observation);

/* Each channel's mean total intensity over the whole observation, in the file's order. */
USW_API usw_status usw_observation_bandpass(usw_observation *observation, double *bandpass);

USW_API double usw_epoch_mjd(usw_epoch epoch);

#endif
