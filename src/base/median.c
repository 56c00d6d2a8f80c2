#include "base/median.h"

#include <stdbool.h>

/* Moves the values below the pivot (or not above it) to the front, and counts them. It does not branch on the
 * values, since noise would defeat the branch predictor. */
static inline size_t partition(float *values, size_t count, float pivot, bool or_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += or_equal ? !(value > pivot) : value < pivot;
    }
    return front;
}

static float middle_of(float a, float b, float c)
{
    if (a > b)
        return b > c ? b : a > c ? c : a;
    return a > c ? a : b > c ? c : b;
}

float usw_select(float *values, size_t count, size_t rank)
{
    while (count > 1) {
        const float pivot = middle_of(values[count / 4], values[count / 2], values[count - 1 - count / 4]);
        size_t front = partition(values, count, pivot, false);
        if (front == 0) {
            front = partition(values, count, pivot, true);
            if (rank < front)
                return pivot;
        }
        if (rank < front) {
            count = front;
        } else {
            values += front;
            count -= front;
            rank -= front;
        }
    }
    return values[0];
}
