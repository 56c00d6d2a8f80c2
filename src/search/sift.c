/* Takes the hits from the strongest down. Each joins a source at its own frequency, or is accounted for by
 * the lines of stronger sources, or shows that one of them has a lower fundamental, or begins a new source.
 */
#include "search/sift.h"

#include <stdio.h>
#include <string.h>

#include "backend/stages/periodic.h"
#include "base/alloc.h"
#include "search/birdies.h"
#include "search/comb.h"
#include "search/significance.h"

enum { MAX_COMBS = 256, LISTED_HARMONICS = 8, NONE = -1 };

#define SIGNIFICANT 0.03 /* false alarms, at most, for what is left of a hit to be a source of its own */
#define ACCOUNTED 0.35   /* the least share of a hit's signal that convicts it */
#define LOWER_LINES 14.0 /* -ln of the chance that noise fills the gaps between a source's lines */
#define BRIGHT 1000.0    /* a score at which a source begins to show far from its DM */

typedef struct {
    const usw_hit *hit, *best; /* the first, and the one that gives the DM and acceleration */
    double fundamental_hz, score, phase_per_dm;
    double best_score, lower_score; /* against the first hit's noise */
    int64_t members;
    int64_t parent; /* the source of which this is a harmonic, or NONE */
    int64_t row, children;
    const char *flag;
} source;

typedef struct {
    const usw_sift_settings *settings;
    usw_noise_model *noise;
    usw_dm_span dms;
    double raw_tsamp_s, listed_score, likely_score, significant_score;
    source *sources;
    int64_t *by_frequency, *homes; /* sources in order, and the source that each hit joined or NONE */
    const usw_hit *hits;
    double *waiting; /* for each hit; 0 unless it waits */
    size_t nsources, sources_capacity, order_capacity;
    usw_comb combs[MAX_COMBS];
    int64_t owners[MAX_COMBS];
    int ncombs;
} sifter;

static double score_for_false_alarms(const usw_noise_model *noise, double false_alarms)
{
    double low = -2, high = 60;
    for (int i = 0; i < 16; i++) {
        const double middle = (low + high) / 2;
        *(usw_false_alarms(noise, middle) > false_alarms ? &low : &high) = middle;
    }
    return high;
}

/* Where a source at this frequency would stand in by_frequency. */
static size_t place_of(const sifter *s, double hz)
{
    size_t low = 0, high = s->nsources;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (s->sources[s->by_frequency[middle]].hit->frequency_hz < hz)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The strongest source whose fundamental cannot be told from the hit's, or NONE. */
static int64_t same_frequency(const sifter *s, const usw_hit *hit)
{
    const size_t place = place_of(s, hit->frequency_hz);
    int64_t best = NONE;
    for (size_t at = place > 2 ? place - 2 : 0; at < place + 2 && at < s->nsources; at++) {
        const usw_hit *other = s->sources[s->by_frequency[at]].hit;
        const double bins = fabs(hit->frequency_hz - other->frequency_hz) * hit->duration_s;
        if (bins < 1.1 + usw_drift_bins(hit, other->acceleration_m_s2, hit->frequency_hz) / 2 &&
            (best == NONE || s->by_frequency[at] < best))
            best = s->by_frequency[at];
    }
    return best;
}

static void join(sifter *s, int64_t index, const usw_hit *hit)
{
    source *to = &s->sources[index];
    to->members++;
    if (to->parent != NONE)
        s->sources[to->parent].members++;
    s->homes[hit - s->hits] = index;
}

static usw_status begin_source(sifter *s, const usw_hit *hit, double score, int64_t parent)
{
    USW_TRY(usw_reserve((void *)&s->sources, &s->sources_capacity, s->nsources + 1, sizeof *s->sources));
    USW_TRY(
        usw_reserve((void *)&s->by_frequency, &s->order_capacity, s->nsources + 1, sizeof *s->by_frequency));
    const size_t place = place_of(s, hit->frequency_hz);
    memmove(s->by_frequency + place + 1, s->by_frequency + place,
            (s->nsources - place) * sizeof *s->by_frequency);
    const int64_t index = s->by_frequency[place] = (int64_t)s->nsources++;
    s->sources[index] = (source){.hit = hit,
                                 .best = hit,
                                 .best_score = hit->score,
                                 .fundamental_hz = hit->frequency_hz,
                                 .score = score,
                                 .phase_per_dm = usw_hit_phase_per_dm(hit, &s->dms),
                                 .parent = parent};
    join(s, index, hit);
    if (parent == NONE && score > s->likely_score && s->ncombs < MAX_COMBS) {
        usw_comb_begin(&s->combs[s->ncombs], hit);
        s->owners[s->ncombs++] = index;
    }
    return USW_OK;
}

static double sum_of(const float *powers, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += powers[i];
    return sum;
}

/* Whether the harmonics that q does not divide hold power that no known source accounts for, and not just in
 * one or two lines, which may be another source's. */
static bool fills_gaps(const float *left, int harmonics, int q)
{
    double sum = 0, clipped = 0;
    int count = 0;
    for (int harmonic = 1; harmonic <= harmonics; harmonic++)
        if (harmonic % q) {
            sum += left[harmonic - 1];
            clipped += fminf(left[harmonic - 1], 6);
            count++;
        }
    return usw_periodic_surprise(sum, count) > LOWER_LINES &&
           usw_periodic_surprise(clipped, count) > fmin(9, 3.5 * count);
}

/* The comb of a source at the same DM whose frequency is in a simple ratio to the hit's, and sets q. */
static int related_comb(const sifter *s, const usw_hit *hit, const float *left, int *q)
{
    for (int i = 0; i < s->ncombs; i++) {
        const source *owner = &s->sources[s->owners[i]];
        if (fabs(hit->dm - owner->hit->dm) * owner->phase_per_dm > 1 + owner->score / BRIGHT)
            continue;
        *q = usw_comb_shared_harmonic(&s->combs[i], hit);
        /* Two multiples of one unseen fundamental are of like strength. */
        const bool possible =
            *q * hit->frequency_hz < 1.5 * owner->fundamental_hz || hit->score > owner->score / 3;
        if (*q == 1 || (*q > 1 && possible && fills_gaps(left, hit->harmonics, *q)))
            return i;
    }
    return NONE;
}

static usw_status add_to_comb(sifter *s, int index, const usw_hit *hit)
{
    usw_comb *comb = &s->combs[index];
    source *owner = &s->sources[s->owners[index]];
    usw_comb_extend(comb, hit);
    owner->fundamental_hz = comb->base_hz / comb->divisor;
    if (fabs(hit->frequency_hz / owner->fundamental_hz - 1) > 0.02)
        return begin_source(s, hit, hit->score, s->owners[index]);
    owner->members++; /* a sidelobe, or the true fundamental */
    return USW_OK;
}

/* A hit that owes much to known sources, but not all, may be a fraction of a source that is yet to come. So
 * it waits until the others are placed, with the score that is its own. */
static usw_status place_hit(sifter *s, const usw_hit *hit)
{
    double *waiting = &s->waiting[hit - s->hits];
    const int64_t same = same_frequency(s, hit);
    if (same != NONE && *waiting > 0) {
        s->sources[same].score = fmax(s->sources[same].score, *waiting);
        s->sources[same].members++;
        return USW_OK;
    }
    if (same != NONE) {
        join(s, same, hit);
        return USW_OK;
    }
    float left[USW_MAX_HARMONICS];
    memcpy(left, hit->powers, sizeof left);
    int culprit = NONE, q = 0;
    double most = 0;
    for (int i = 0; i < s->ncombs; i++) {
        const double taken = usw_comb_subtract(&s->combs[i], hit, s->raw_tsamp_s, left);
        culprit = taken > most ? i : culprit;
        most = fmax(most, taken);
    }
    const double power = usw_hit_power(hit), power_left = sum_of(left, hit->harmonics);
    const double score_left = usw_score(power_left, hit->harmonics, hit->independent);
    const bool tainted = culprit != NONE && power - power_left > ACCOUNTED * (power - hit->harmonics);
    const int related = related_comb(s, hit, left, &q);
    if (related != NONE) {
        s->combs[related].divisor *= q;
        return add_to_comb(s, related, hit);
    }
    if (tainted && score_left < s->significant_score)
        return add_to_comb(s, culprit, hit);
    if (tainted && *waiting == 0) {
        *waiting = score_left;
        return USW_OK;
    }
    return hit->score < s->listed_score ? USW_OK
                                        : begin_source(s, hit, tainted ? score_left : hit->score, NONE);
}

/* At low frequencies a bright source's sidelobes raise the measured noise, by an amount that changes with DM,
 * so there its hits are compared against one set of levels. Series that are sampled differently share no
 * units. */
static double score_against(const usw_hit *hit, const usw_hit *standard)
{
    if (hit->tsamp_s != standard->tsamp_s)
        return hit->score;
    double power = 0;
    for (int i = 0; i < hit->harmonics; i++) {
        const bool low = (i + 1) * hit->frequency_hz * hit->duration_s < USW_SPECTRUM_WINDOW;
        const double expected = standard->noise[i] * hit->duration_s / standard->duration_s;
        power += hit->powers[i] * (low && expected > 0 ? hit->noise[i] / expected : 1);
    }
    return usw_score(power, hit->harmonics, hit->independent);
}

static void compare_members(sifter *s, size_t nhits)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < nhits; i++) {
            if (s->homes[i] == NONE || s->sources[s->homes[i]].parent != NONE)
                continue;
            const usw_hit *hit = &s->hits[i];
            source *home = &s->sources[s->homes[i]];
            const double score = score_against(hit, home->hit);
            if (pass == 0 && score > home->best_score + 1e-3) {
                home->best = hit;
                home->best_score = score;
            }
            if (pass == 1 &&
                (hit->dm == s->dms.lowest || (home->best->dm - hit->dm) * home->phase_per_dm > 1.5))
                home->lower_score = fmax(home->lower_score, score);
        }
}

/* A source that has only a harmonic in a zap band stands on what the others hold. */
static void judge(const sifter *s, source *judged)
{
    const usw_hit *hit = judged->hit;
    double left = 0;
    bool touched = false;
    for (int harmonic = 1; harmonic <= hit->harmonics; harmonic++) {
        const bool zapped = usw_hit_is_zapped(hit, harmonic, s->settings);
        left += zapped ? fminf(hit->powers[harmonic - 1], 1) : hit->powers[harmonic - 1];
        touched = touched || zapped;
    }
    const double score_left = usw_score(left, hit->harmonics, hit->independent), power = usw_hit_power(hit);
    if (usw_hit_is_zapped(hit, 1, s->settings) ||
        (score_left < s->significant_score && power - left > ACCOUNTED * (power - hit->harmonics))) {
        judged->flag = "zapped";
        return;
    }
    judged->score = touched ? fmin(judged->score, score_left) : judged->score;
    judged->flag = usw_birdie_flag(judged->best, judged->fundamental_hz,
                                   judged->best_score - judged->lower_score, &s->dms);
}

static int listed_first(const void *left, const void *right)
{
    const source *a = *(const source *const *)left, *b = *(const source *const *)right;
    const bool a_flagged = a->flag || a->parent != NONE, b_flagged = b->flag || b->parent != NONE;
    if (a_flagged != b_flagged)
        return a_flagged ? 1 : -1;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a > b) - (a < b);
}

static usw_candidate row_of(const sifter *s, const source *listed)
{
    const usw_hit *hit = listed->hit;
    const double divisor = round(hit->frequency_hz / listed->fundamental_hz);
    usw_candidate row = {.dm = listed->best->dm,
                         .period_s = 1 / listed->fundamental_hz,
                         .acceleration_m_s2 = listed->best->acceleration_m_s2,
                         .harmonics = (int)fmin(hit->harmonics * divisor, USW_MAX_HARMONICS),
                         .sigma = usw_sigma(listed->score),
                         .false_alarms = usw_false_alarms(s->noise, listed->score),
                         .fold_snr = NAN,
                         .period_bary_s = NAN,
                         .members = listed->members};
    const source *parent = listed->parent == NONE ? listed : &s->sources[listed->parent];
    if (parent->flag)
        snprintf(row.flag, sizeof row.flag, "%s", parent->flag);
    else if (parent != listed)
        snprintf(row.flag, sizeof row.flag, "harmonic of %lld", (long long)parent->row);
    return row;
}

/* The harmonics that are not listed still count among their source's members. */
static usw_status list_sources(sifter *s, usw_candidate **rows, int64_t *nrows)
{
    source **listed;
    USW_TRY(USW_NEW(listed, s->nsources));
    size_t count = 0;
    for (size_t i = 0; i < s->nsources; i++) {
        source *next = &s->sources[i];
        if (next->parent == NONE)
            judge(s, next);
        if (next->parent == NONE ||
            (next->score > s->significant_score && s->sources[next->parent].children++ < LISTED_HARMONICS))
            listed[count++] = next;
    }
    qsort((void *)listed, count, sizeof *listed, listed_first);
    for (size_t i = 0; i < count; i++)
        listed[i]->row = (int64_t)i + 1;
    const usw_status status = USW_NEW(*rows, count);
    for (*nrows = 0; status == USW_OK && (size_t)*nrows < count; ++*nrows)
        (*rows)[*nrows] = row_of(s, listed[*nrows]);
    free((void *)listed);
    return status;
}

static usw_status sift(sifter *s, usw_hit_list *list, usw_candidate **rows, int64_t *nrows)
{
    s->dms =
        (usw_dm_span){INFINITY, -INFINITY, usw_delay_spread(s->settings->top_mhz, s->settings->bottom_mhz)};
    s->raw_tsamp_s = INFINITY;
    for (size_t i = 0; i < list->nseries; i++) {
        s->dms.lowest = fmin(s->dms.lowest, list->series[i].dm);
        s->dms.highest = fmax(s->dms.highest, list->series[i].dm);
        s->raw_tsamp_s = fmin(s->raw_tsamp_s, list->series[i].tsamp_s);
    }
    USW_TRY(usw_noise_model_create(list->series, list->nseries, s->dms.delay_spread, &s->noise));
    s->listed_score = score_for_false_alarms(s->noise, USW_LISTED_FALSE_ALARMS);
    s->likely_score = score_for_false_alarms(s->noise, 1);
    s->significant_score = score_for_false_alarms(s->noise, SIGNIFICANT);
    usw_hits_sort(list->hits, list->nhits);
    s->hits = list->hits;
    USW_TRY(USW_NEW(s->homes, list->nhits));
    USW_TRY(USW_NEW(s->waiting, list->nhits));
    for (size_t i = 0; i < list->nhits; i++) {
        s->homes[i] = NONE;
        USW_TRY(place_hit(s, &list->hits[i]));
    }
    for (size_t i = 0; i < list->nhits; i++)
        if (s->waiting[i] > 0)
            USW_TRY(place_hit(s, &list->hits[i]));
    compare_members(s, list->nhits);
    return list_sources(s, rows, nrows);
}

usw_status usw_sift(usw_hit_list *list, const usw_sift_settings *settings, usw_candidate **rows,
                    int64_t *nrows)
{
    sifter *s;
    *rows = NULL;
    *nrows = 0;
    USW_TRY(USW_NEW(s, 1));
    s->settings = settings;
    const usw_status status = sift(s, list, rows, nrows);
    free(s->noise);
    free(s->sources);
    free(s->by_frequency);
    free(s->homes);
    free(s->waiting);
    free(s);
    return status;
}
