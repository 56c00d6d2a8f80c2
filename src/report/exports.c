/* Lists for other programs. Those read the whole of the files, so times here include what was skipped. */
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "report/csv.h"
#include "report/findings.h"

/* A pulse in samples of the files. */
typedef struct {
    double seconds;
    int64_t sample, width;
    int log2_width;
} place;

static place place_of(const usw_beam *beam, const usw_pulse *pulse)
{
    const double seconds = beam->skipped_s + pulse->time_s, tsamp = beam->header->tsamp;
    const double width = fmax(1, pulse->width_s / tsamp);
    return (place){seconds, usw_max(0, llrint(seconds / tsamp)), llrint(width), (int)lrint(log2(width))};
}

size_t usw_nearest_trial(const usw_dm_list *dms, double dm)
{
    size_t low = 0, high = dms && dms->count ? dms->count - 1 : 0;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (2 * dm > dms->trials[middle].dm + dms->trials[middle + 1].dm)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

usw_status usw_write_singlepulse(FILE *file, const usw_findings *findings)
{
    fputs("# DM Sigma Time (s) Sample Downfact\n", file);
    for (size_t i = 0; i < findings->npulses; i++) {
        const usw_pulse *p = &findings->pulses[i];
        const place at = place_of(findings->beams, p);
        if (!p->flag[0])
            fprintf(file, "%9.4f %8.2f %14.6f %11" PRId64 " %6" PRId64 "\n", p->dm, p->snr, at.seconds,
                    at.sample, at.width);
    }
    return usw_stream_check(file, "the list for PRESTO");
}

usw_status usw_write_heimdall(FILE *file, const usw_findings *findings)
{
    for (size_t i = 0; i < findings->npulses; i++) {
        const usw_pulse *p = &findings->pulses[i];
        const place at = place_of(findings->beams, p);
        const int64_t first = at.sample - at.width / 2;
        if (!p->flag[0])
            fprintf(file, "%.2f\t%" PRId64 "\t%.6f\t%d\t%zu\t%.4f\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n",
                    p->snr, at.sample, at.seconds, at.log2_width, usw_nearest_trial(findings->dms, p->dm),
                    p->dm, p->members, usw_max(0, first), first + at.width - 1);
    }
    return usw_stream_check(file, "the list in Heimdall's format");
}

usw_status usw_write_candmaker(FILE *file, const usw_findings *findings)
{
    const usw_beam *beam = findings->beams;
    char absolute[PATH_MAX];
    const char *path = beam->npaths ? beam->paths[0] : "";
    /* It is run from elsewhere. Links are not followed, since it goes by the name's ending. */
    char folder[PATH_MAX];
    if (path[0] && path[0] != '/' && getcwd(folder, sizeof folder) &&
        snprintf(absolute, sizeof absolute, "%s/%s", folder, path) < (int)sizeof absolute)
        path = absolute;
    fputs("file,snr,stime,width,dm,label,chan_mask_path,num_files\n", file);
    for (size_t i = 0; i < findings->npulses; i++) {
        const usw_pulse *p = &findings->pulses[i];
        const place at = place_of(beam, p);
        if (p->flag[0])
            continue;
        usw_csv_text(file, path, ',');
        fprintf(file, "%.2f,%.6f,%d,%.4f,0,no_mask,%zu\n", p->snr, at.seconds, at.log2_width, p->dm,
                beam->npaths);
    }
    return usw_stream_check(file, "the list for your_candmaker");
}

/* In Hz/s. A positive acceleration slows the pulses. */
static double frequency_derivative(const usw_candidate *candidate)
{
    return candidate->acceleration_m_s2 == 0
               ? 0
               : -candidate->acceleration_m_s2 / candidate->period_s / USW_LIGHT;
}

usw_status usw_write_psrfold(FILE *file, const usw_findings *findings)
{
    const usw_header *header = findings->beams->header;
    fprintf(file, "# id DM acceleration F0 F1 S/N; topocentric, for --pepoch %.10f\n",
            usw_mjd_at(header, usw_duration(header) / 2));
    for (size_t i = 0; i < findings->ncandidates; i++) {
        const usw_candidate *c = &findings->candidates[i];
        const double snr = isnan(c->fold_snr) ? c->sigma : c->fold_snr;
        if (!c->flag[0])
            fprintf(file, "%zu %.6f %.7g %.14g %.7g %.2f\n", i + 1, c->dm, c->acceleration_m_s2,
                    1 / c->period_s, frequency_derivative(c), isnan(snr) ? 0 : snr);
    }
    return usw_stream_check(file, "the list for psrfold_fil");
}

usw_status usw_write_prepfold(FILE *file, const usw_findings *findings)
{
    const usw_beam *beam = findings->beams;
    const double middle = beam->skipped_s + usw_duration(beam->header) / 2;
    fputs("# name DM f fd\n# At the first sample; fold with -topo.\n", file);
    for (size_t i = 0; i < findings->ncandidates; i++) {
        const usw_candidate *c = &findings->candidates[i];
        const double derivative = frequency_derivative(c);
        if (!c->flag[0])
            fprintf(file, "cand%zu %.6f %.14g %.10g\n", i + 1, c->dm, 1 / c->period_s - derivative * middle,
                    derivative);
    }
    return usw_stream_check(file, "the list for prepfold_multi");
}
