package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func TestGarbageIsBoundedHoweverMuchIsLive(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	paceCollector(0)
	for _, size := range []uint64{spareHeap, 3 * spareHeap} {
		held := make([]byte, size)
		heap := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
		var spare uint64
		for range 1000 { // the pace is set some time after a collection
			runtime.GC()
			metrics.Read(heap)
			if spare = heap[0].Value.Uint64() - heap[1].Value.Uint64(); spare > spareHeap*9/10 && spare < spareHeap*11/10 {
				break
			}
		}
		if spare <= spareHeap*9/10 || spare >= spareHeap*11/10 {
			t.Errorf("with %d bytes live, %d may gather; want about %d", size, spare, spareHeap)
		}
		runtime.KeepAlive(held)
	}
}
