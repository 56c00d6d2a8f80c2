/* Telescopes by PRESTO's names and SIGPROC's ids. */
#ifndef USW_IO_TELESCOPES_H
#define USW_IO_TELESCOPES_H

/* "" for an id that is unknown, fake (0), or means different telescopes to different programs (9). */
const char *usw_telescope_name(int id);

/* Takes the usual other spellings too, in any case. 0 if the name is unknown. */
int usw_telescope_id(const char *name);

#endif
