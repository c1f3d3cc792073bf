// Package endtoend tests the built percolator binary on Linux: killed, out of
// disk space, left running, and as several daemons on a MongoDB cluster.
//
// The tests are quick by default, and these variables change them:
//
//	PERCOLATOR_LONG=1      200 kills, a 20-minute soak, a million seeds, and more on MongoDB
//	PERCOLATOR_MANUAL=DIR  the PostgreSQL manual's HTML folder, for the long mode and the benchmarks
//
// The cluster tests are skipped unless mongod and mongos are on PATH.
package endtoend
