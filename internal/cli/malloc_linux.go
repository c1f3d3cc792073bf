package cli

// With cgo, Pebble's cache lives in C memory. Glibc would give each thread an arena,
// and a block freed in one is of no use to another, so a long crawl would hold much more than the cache.

/*
#include <malloc.h>
#include <stdlib.h>

__attribute__((constructor)) static void share_one_arena(void) {
#ifdef M_ARENA_MAX
	if (!getenv("MALLOC_ARENA_MAX")) mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
