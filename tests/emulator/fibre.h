/* A function with a stack of its own, which can stop midway and be resumed. */
#ifndef USW_EMULATOR_FIBRE_H
#define USW_EMULATOR_FIBRE_H

namespace emulator
{

struct fibre;

/* `body` starts at the first resume and must never return. A fibre lasts until the program ends. */
fibre *make_fibre(void (*body)());
void resume(fibre *which);

/* Returns from resume. */
void suspend();

} // namespace emulator

#endif
