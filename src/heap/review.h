/* Gives back the memory of ready blocks that no thread is asking for. Empty slabs return to the
 * backend, and the others lose their unused pages. Any thread, inside the gate. */
#pragma once

/* Keeps the slabs that are being taken from, and a reserve in proportion to recent use. */
void review_slabs(void);
/* Keeps nothing. */
void review_slabs_strictly(void);
