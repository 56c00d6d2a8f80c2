#include "support/recording.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/random.h"
#include "support/check.h"

char remarks[4096];

int pattern(int64_t time, int64_t chan, int pol, int part, int bits)
{
    usw_random random = {(uint64_t)(((time * 1024 + chan) * 2 + pol) * 2 + part)};
    return (int)(usw_random_bits(&random) >> (64 - bits)) - (1 << (bits - 1));
}

void record_value(recording *file, int64_t value, int bits)
{
    assert_ok(usw_reserve((void *)&file->bytes, &file->capacity, (size_t)(file->bits + bits + 7) / 8, 1));
    uint8_t *at = file->bytes + file->bits / 8;
    const int used = (int)(file->bits % 8);
    if (bits < 8)
        *at = (uint8_t)((used ? *at : 0) | (value & ((1 << bits) - 1)) << (8 - used - bits));
    for (int i = 0; i < bits / 8; i++)
        at[i] = (uint8_t)((uint64_t)value >> (8 * i));
    file->bits += bits;
}

void record_text(recording *file, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *letter = text; *letter; letter++)
        record_value(file, *letter, 8);
}

void record_zeros(recording *file, int64_t bytes)
{
    while (bytes-- > 0)
        record_value(file, 0, 8);
}

const char *save_recording(recording *file, const char *name)
{
    const char *path = scratch_path(name);
    const size_t size = (size_t)file->bits / 8;
    FILE *stream = fopen(path, "wb");
    assert_true(stream && fwrite(file->bytes, 1, size, stream) == size && fclose(stream) == 0);
    free(file->bytes);
    *file = (recording){0};
    return path;
}

static void keep_remark(void *user, const char *text)
{
    (void)user;
    const size_t used = strlen(remarks);
    (void)snprintf(remarks + used, sizeof remarks - used, "%s\n", text);
}

usw_observation *open_recordings(const char *const *paths, size_t count, const usw_open_options *options)
{
    usw_open_options listening;
    usw_open_options_init(&listening);
    if (options)
        listening = *options;
    listening.message = keep_remark;
    *remarks = '\0';
    usw_observation *observation;
    assert_ok(usw_observation_open(paths, count, &listening, &observation));
    return observation;
}

void check_refused(const char *path, const char *naming)
{
    usw_observation *observation;
    assert_fails(usw_observation_open(&path, 1, NULL, &observation), USW_ERROR_INPUT, naming);
}
