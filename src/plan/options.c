#include "unsweep/run.h"

void usw_run_options_init(usw_run_options *options)
{
    *options = (usw_run_options){.path = USW_PATH_TUNED, .overlap = -1, .tune = true, .cufft = true};
}

const char *usw_path_name(usw_path path)
{
    return path == USW_PATH_LEGACY ? "legacy" : path == USW_PATH_SHARED ? "shared" : "tuned";
}
