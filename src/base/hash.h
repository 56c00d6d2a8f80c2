/* FNV-1a, to tell things apart and to notice damage. It does not resist an adversary. */
#ifndef USW_BASE_HASH_H
#define USW_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define USW_HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t usw_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
