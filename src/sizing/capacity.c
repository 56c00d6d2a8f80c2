/* What the saving buys: the most DMs, subbands and transforms per block that fit on each path. */
#include "base/error.h"
#include "base/numbers.h"
#include "sizing/subject.h"

typedef enum { DMS, SUBBANDS, NFORWARD } quantity;

static usw_status fits(const usw_sizing_request *request, usw_sizing_setting setting, quantity which,
                       int64_t value, bool *result)
{
    *(which == DMS ? &setting.ndm : which == SUBBANDS ? &setting.nsub : &setting.run.nforward) = value;
    usw_sizing_row row;
    const usw_status status = usw_setting_describe(request, &setting, &row);
    *result = status == USW_OK && row.plan.fits;
    return status == USW_ERROR_MEMORY ? status : USW_OK;
}

/* Strides up, then bisects: small plans are far quicker to make than large ones. */
static usw_status find_most(const usw_sizing_request *request, const usw_sizing_setting *setting,
                            quantity which, int64_t ceiling, int64_t *most)
{
    int64_t too_many = ceiling + 1;
    for (*most = 0; too_many - *most > 1;) {
        const int64_t value = too_many > ceiling ? usw_clamp(8 * *most, 1, ceiling) : (*most + too_many) / 2;
        bool fitted;
        USW_TRY(fits(request, *setting, which, value, &fitted));
        *(fitted ? most : &too_many) = value;
    }
    return USW_OK;
}

usw_status usw_find_capacities(const usw_sizing_request *request,
                               const usw_sizing_setting settings[USW_PATHS], usw_sizing *sizing)
{
    const usw_capacity ceiling = sizing->ceiling = (usw_capacity){USW_MAX_TRIALS, 65536, 65535};
    for (int path = 0; path < USW_PATHS; path++) {
        usw_sizing_setting setting = settings[path];
        setting.run.device = USW_DEVICE_CPU;
        setting.run.memory_limit = sizing->limit;
        setting.keep_dm_range = true;
        setting.range_ndm = sizing->rows[0].ndm;
        usw_capacity *most = &sizing->capacities[path];
        USW_TRY(find_most(request, &setting, DMS, ceiling.ndm, &most->ndm));
        USW_TRY(find_most(request, &setting, SUBBANDS, ceiling.nsub, &most->nsub));
        USW_TRY(find_most(request, &setting, NFORWARD, ceiling.nforward, &most->nforward));
    }
    return USW_OK;
}
