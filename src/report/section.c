#include "report/section.h"

#include "base/alloc.h"
#include "report/html.h"
#include "report/plot.h"

/* More would only make the page slow. The CSV files have every row. */
enum { MAX_ROWS = 300, MAX_CARDS = 100, MAX_DOTS = 3000, LEAST_DOTS = 5 };

static bool has_card(const usw_row_summary *row, size_t index)
{
    return row->pictured && index < MAX_CARDS;
}

static void write_table(FILE *file, const usw_findings *findings, const usw_section *s, bool flagged)
{
    const char *headings[16];
    size_t count = 0, written = 0;
    for (size_t i = 0; i < s->nheadings; i++)
        headings[count++] = s->headings[i];
    if (usw_is_survey(findings))
        headings[count++] = "<Beam";
    if (flagged)
        headings[count++] = "<Set aside as";
    usw_html_table(file, headings, count);
    for (size_t i = 0; i < s->count; i++) {
        const usw_row_summary row = s->summarise(findings, i);
        if ((row.flag[0] != 0) != flagged || written++ >= MAX_ROWS)
            continue;
        usw_html_row(file, flagged ? "muted" : row.false_alarms < USW_SIGNIFICANT ? "good" : NULL);
        if (has_card(&row, i))
            fprintf(file, "<td><a href=\"#%s-%zu\">%zu</a>", s->noun, i + 1, i + 1);
        else
            usw_html_number(file, 0, (double)i + 1);
        s->write_cells(file, findings, i);
        if (usw_is_survey(findings))
            usw_html_cell(file, "%s", usw_beam_name(usw_beam_of(findings, s->beams, i)));
        if (flagged)
            usw_html_cell(file, "%s", row.flag);
    }
    usw_html_table_end(file);
    if (written > MAX_ROWS)
        usw_html_element(file, "p", "note", "%zu more are in %s.", written - MAX_ROWS, s->table_file);
}

static usw_status write_overview(FILE *file, const usw_findings *findings, const usw_section *s)
{
    enum { SIGNIFICANT, SET_ASIDE, WEAK, KINDS };
    struct {
        double x[MAX_DOTS], dm[MAX_DOTS], strength[MAX_DOTS];
    } * dots;
    USW_TRY(USW_NEW(dots, KINDS));
    static const char *const NAMES[] = {"significant", "set aside", "could be noise"};
    usw_series by_dm[KINDS], by_strength[KINDS];
    size_t counts[KINDS] = {0};
    for (size_t i = 0; i < s->count; i++) {
        const usw_row_summary row = s->summarise(findings, i);
        const int kind = row.flag[0] ? SET_ASIDE : row.false_alarms < USW_SIGNIFICANT ? SIGNIFICANT : WEAK;
        if (counts[kind] == MAX_DOTS || isnan(row.false_alarms))
            continue;
        dots[kind].x[counts[kind]] = row.x;
        dots[kind].dm[counts[kind]] = row.dm;
        dots[kind].strength[counts[kind]++] = row.strength;
    }
    for (int k = 0; k < KINDS; k++) {
        by_dm[k] = (usw_series){counts[k] ? NAMES[k] : NULL, dots[k].x, dots[k].dm, counts[k],
                                k == WEAK ? USW_GREY_DOTS : USW_DOTS};
        by_strength[k] = by_dm[k];
        by_strength[k].y = dots[k].strength;
    }
    if (counts[SIGNIFICANT] + counts[SET_ASIDE] + counts[WEAK] >= LEAST_DOTS) {
        const usw_axis x = {.label = s->x_label, .log = s->log_x};
        usw_html_open(file, "card plots");
        usw_plot_lines(file, &(usw_plot){"The rows by DM", x, {.label = USW_DM_LABEL}, 2}, by_dm, KINDS);
        usw_plot_lines(file,
                       &(usw_plot){"The rows by strength", x, {.label = s->strength_label, .log = true}, 2},
                       by_strength, KINDS);
        usw_html_close(file);
    }
    free(dots);
    return USW_OK;
}

static usw_status write_cards(FILE *file, const usw_findings *findings, const usw_section *s, bool leading)
{
    for (size_t i = 0; i < s->count; i++) {
        const usw_row_summary row = s->summarise(findings, i);
        if (!has_card(&row, i) || leading != (!row.flag[0] && !(row.false_alarms >= USW_SIGNIFICANT)))
            continue;
        fprintf(file, "\n<div class=\"card\" id=\"%s-%zu\">", s->noun, i + 1);
        if (usw_is_survey(findings))
            usw_html_element(file, "p", "note", "%s", usw_beam_name(usw_beam_of(findings, s->beams, i)));
        USW_TRY(s->write_card(file, findings, i));
        if (row.flag[0])
            usw_html_element(file, "p", "warning", "Set aside as: %s", row.flag);
        usw_html_close(file);
    }
    return USW_OK;
}

usw_status usw_section_write(FILE *file, const usw_findings *findings, const usw_section *s)
{
    size_t flagged = 0, lesser_cards = 0;
    for (size_t i = 0; i < s->count; i++) {
        const usw_row_summary row = s->summarise(findings, i);
        flagged += row.flag[0] != 0;
        lesser_cards += has_card(&row, i) && (row.flag[0] || row.false_alarms >= USW_SIGNIFICANT);
    }
    fprintf(file, "\n<h2 id=\"%ss\">%s</h2>", s->noun, s->title);
    if (flagged == s->count)
        usw_html_element(file, "p", NULL, "None %s.", flagged ? "but those set aside" : "found");
    else
        write_table(file, findings, s, false);
    USW_TRY(write_cards(file, findings, s, true));
    USW_TRY(write_overview(file, findings, s));
    if (flagged > 0) {
        fprintf(file, "\n<details><summary>Set aside (%zu)</summary>", flagged);
        write_table(file, findings, s, true);
        fputs("</details>", file);
    }
    if (lesser_cards > 0) {
        fprintf(file, "\n<details><summary>Plots of the other rows (%zu)</summary>", lesser_cards);
        USW_TRY(write_cards(file, findings, s, false));
        fputs("</details>", file);
    }
    return USW_OK;
}
