#include "memory/planner.h"

/* Kept free on a GPU for what the driver loads as the job runs: kernels, and cuFFT's tables. */
#define DRIVER_RESERVE (128 * USW_MIB)

usw_target usw_target_of(const usw_device *device)
{
    return device ? (usw_target){device->gpu, device->shared_bytes} : (usw_target){true, (size_t)227 * 1024};
}

bool usw_reduce(int64_t *size, int64_t least)
{
    if (*size <= least)
        return false;
    *size = usw_max(least, *size * 2 / 3);
    return true;
}

size_t usw_usual_variants(const usw_choice *choice, const usw_run_options *options, usw_target target,
                          bool free_length, usw_choice variants[USW_MAX_VARIANTS])
{
    size_t count = 0;
    for (size_t i = 0; i < USW_MAX_VARIANTS; i++)
        variants[i] = *choice;
    if (options->nforward == 0)
        variants[count++].nforward *= 2;
    if (options->path != USW_PATH_TUNED)
        return count;
    if (free_length) {
        variants[count++].nbin /= 2;
        variants[count++].nbin *= 2;
    }
    variants[count++].fused = !choice->fused;
    if (target.gpu && options->cufft)
        variants[count++].own_fft = !choice->own_fft;
    variants[count++].dm_batch *= 2;
    if (choice->dm_batch > 1)
        variants[count++].dm_batch /= 2;
    return count;
}

usw_status usw_planner_place(const usw_planner *planner, usw_device *device, const usw_choice *choice,
                             usw_footprint *footprint)
{
    *footprint = (usw_footprint){0};
    USW_TRY(planner->declare(planner->context, choice, footprint));
    return usw_footprint_place(footprint, device);
}

/* Falls back on the estimate for a plan so much larger than the card that cuFFT will not size it. */
static usw_status place_exactly(usw_footprint *footprint, usw_device *device)
{
    size_t free_bytes, total_bytes;
    if (!device)
        return USW_OK;
    USW_TRY(device->ops->device->memory(device, &free_bytes, &total_bytes));
    const bool hopeless = footprint->total_bytes > total_bytes;
    const usw_status status = usw_footprint_place(footprint, device);
    return status != USW_OK && hopeless ? usw_footprint_place(footprint, NULL) : status;
}

usw_status usw_planner_fit(const usw_planner *planner, usw_device *device, size_t budget, usw_choice *choice,
                           usw_footprint *footprint)
{
    usw_choice smallest = *choice;
    size_t least = SIZE_MAX;
    do {
        /* Asking cuFFT is slow, so it is asked only about plans that the estimate lets through. */
        USW_TRY(usw_planner_place(planner, device && !device->gpu ? device : NULL, choice, footprint));
        if (footprint->total_bytes <= budget)
            USW_TRY(place_exactly(footprint, device));
        if (footprint->total_bytes <= budget)
            return USW_OK;
        if (footprint->total_bytes < least) {
            least = footprint->total_bytes;
            smallest = *choice;
        }
    } while (planner->shrink(planner->context, choice, budget));

    *choice = smallest;
    USW_TRY(usw_planner_place(planner, NULL, choice, footprint));
    USW_TRY(place_exactly(footprint, device));
    if (footprint->total_bytes <= budget)
        return USW_OK;
    const bool small = footprint->total_bytes < 4 * USW_MIB;
    return usw_fail(USW_ERROR_MEMORY,
                    "the job does not fit in %.4g MiB of memory; the smallest --memory-limit that would work "
                    "with these settings is %.0f%c",
                    (double)budget / USW_MIB, ceil((double)footprint->total_bytes / (small ? 1024 : USW_MIB)),
                    small ? 'K' : 'M');
}

usw_status usw_planner_budget(usw_device *device, size_t limit, size_t *budget)
{
    size_t free_bytes, total_bytes;
    USW_TRY(device->ops->device->memory(device, &free_bytes, &total_bytes));
    const size_t reserve = device->gpu ? DRIVER_RESERVE : free_bytes / 8;
    *budget = free_bytes > 2 * reserve ? free_bytes - reserve : free_bytes / 2;
    if (limit > 0 && limit < *budget)
        *budget = limit;
    return USW_OK;
}
