/* Fields of a CSV file. Each is followed by `end`, which is ',' or '\n'. */
#ifndef USW_REPORT_CSV_H
#define USW_REPORT_CSV_H

#include <stdio.h>

#include "base/error.h"

/* Quoted as RFC 4180 asks. Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void usw_csv_text(FILE *file, const char *text, char end);

/* With that many significant digits; NaN is an empty field. */
void usw_csv_number(FILE *file, int digits, double value, char end);

/* Flushes any report's stream, and fails if a write to it did. `what` names it in the message. */
usw_status usw_stream_check(FILE *file, const char *what);

#endif
