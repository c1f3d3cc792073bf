package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// spareHeap is how much garbage may gather between two collections.
const spareHeap = 128 << 20

// tuneCollector trades some memory for much less collecting, unless the user has made that choice.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector(0)
	}
}

// paceCollector runs after every collection. A fixed GOGC would multiply the store's
// cache, which a build without cgo keeps on the heap, and a fixed GOMEMLIMIT would
// have the collector run without pause once a large cache or query filled it.
func paceCollector(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	next := growthPercent(live[0].Value.Uint64())
	if next != percent {
		debug.SetGCPercent(next)
	}
	runtime.AddCleanup(new(*byte), paceCollector, next)
}

func growthPercent(live uint64) int { return int(min(max(100*spareHeap/(live+1), 25), 250)) }

// addSpareThreads is for a daemon. A crawl keeps every processor busy, and Go then looks
// at the network only every 10 ms. Spare threads let the system wake a query at once.
func addSpareThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 4)
	}
}

// abortOnCrash is for a daemon. Go ends a panic or a lack of memory with status 2,
// which a supervisor would take for a bad setting. This makes it SIGABRT.
func abortOnCrash() { debug.SetTraceback("crash") }
