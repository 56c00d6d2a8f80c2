#include "report/csv.h"

#include <errno.h>
#include <math.h>
#include <string.h>

void usw_csv_text(FILE *file, const char *text, char end)
{
    const bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    const char first = text[strspn(text, " \t\r\n")];
    if (quoted)
        fputc('"', file);
    if (first && strchr("=+-@", first))
        fputc('\'', file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    if (quoted)
        fputc('"', file);
    fputc(end, file);
}

void usw_csv_number(FILE *file, int digits, double value, char end)
{
    if (!isnan(value))
        fprintf(file, "%.*g", digits, value == 0 ? 0 : value); /* never -0 */
    fputc(end, file);
}

usw_status usw_stream_check(FILE *file, const char *what)
{
    if (fflush(file) != 0 || ferror(file))
        return usw_fail(USW_ERROR_OUTPUT, "cannot write %s: %s", what, strerror(errno));
    return USW_OK;
}
