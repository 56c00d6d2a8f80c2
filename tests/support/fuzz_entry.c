/* The libFuzzer entry point. tests/fuzz/run.sh names the parser and a folder in the environment. */
#include <stdlib.h>

#include "support/fuzz_targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *target = getenv("USW_FUZZ_TARGET"), *folder = getenv("USW_FUZZ_FOLDER");
    if (!target || !folder)
        abort();
    fuzz_one(target, folder, data, size);
    return 0;
}
