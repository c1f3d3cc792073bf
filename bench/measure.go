package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cost is what one run of a program took.
type cost struct {
	wall, cpu time.Duration
	memory    int64 // peak resident MiB
}

func (c cost) String() string {
	return fmt.Sprintf("%s (%s CPU, %d MiB)", duration(c.wall), duration(c.cpu), c.memory)
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// execute runs a command that must exit with 0, or with one of the statuses given.
func execute(cmd *exec.Cmd, allowed ...int) cost {
	return executeTo(new(bytes.Buffer), cmd, allowed...)
}

func executeTo(stderr *bytes.Buffer, cmd *exec.Cmd, allowed ...int) cost {
	cmd.Stderr = stderr
	began := time.Now()
	err := cmd.Run()
	wall := time.Since(began)
	expect(err == nil || slices.Contains(allowed, cmd.ProcessState.ExitCode()), "%v: %v\n%s", cmd.Args, err, stderr)
	state := cmd.ProcessState
	return cost{wall, state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}

// alternate runs the sides in turn, round after round, and returns each one's median.
func alternate[T any, K cmp.Ordered](rounds int, key func(T) K, sides ...func() T) []T {
	results := make([][]T, len(sides))
	for range rounds {
		for i, side := range sides {
			// What the last side wrote must not be flushed on this one's time.
			syscall.Sync()
			results[i] = append(results[i], side())
		}
	}
	medians := make([]T, len(sides))
	for i, all := range results {
		slices.SortFunc(all, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
		medians[i] = all[len(all)/2]
	}
	return medians
}

func (b *bench) costs(sides ...func() cost) []cost {
	return alternate(b.rounds, func(c cost) time.Duration { return c.wall }, sides...)
}

// warm reads the files below a folder. A machine may drop idle files from its page cache,
// and the side that ran first would then be timed on the disk, and the next in memory.
func warm(folder string) {
	check(os.MkdirAll(folder, 0o700))
	paths, _ := files(folder, "*")
	for _, path := range paths {
		file := must(os.Open(path))
		must(io.Copy(io.Discard, file))
		check(file.Close())
	}
}

func once(side func() cost) cost {
	syscall.Sync()
	return side()
}

// rate is operations a second, with the CPU time of each.
type rate struct {
	perSecond float64
	cpu       time.Duration
	conflicts float64 // retries for each commit
}

func (r rate) String() string {
	if r.cpu == 0 {
		return fmt.Sprintf("%.0f/s", r.perSecond)
	}
	if r.conflicts > 0 {
		return fmt.Sprintf("%.0f/s (%.1f µs CPU, %.3f%% retried)", r.perSecond, r.cpu.Seconds()*1e6, 100*r.conflicts)
	}
	return fmt.Sprintf("%.0f/s (%.1f µs CPU)", r.perSecond, r.cpu.Seconds()*1e6)
}

func (b *bench) rates(sides ...func() rate) []rate {
	return alternate(b.rounds, func(r rate) float64 { return r.perSecond }, sides...)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func percentile(samples []time.Duration, p float64) time.Duration {
	slices.Sort(samples)
	return samples[int(p*float64(len(samples)-1))]
}

// compare prints a row whose ratio should reach target, unless that is 0. Above 1, Percolator is ahead.
func compare(work string, ours fmt.Stringer, peer string, theirs fmt.Stringer, ratio, target float64) {
	verdict := ""
	if target > 0 {
		verdict = fmt.Sprintf("%g×, %s", target, met(ratio >= target))
	}
	row(work, ours.String(), peer+": "+theirs.String(), fmt.Sprintf("%.2f×", ratio), verdict)
}

// compareAtMost prints a row whose ratio is of Percolator's own costs, and should stay under limit.
func compareAtMost(work string, ours fmt.Stringer, baseline string, theirs fmt.Stringer, ratio, limit float64) {
	row(work, ours.String(), baseline+": "+theirs.String(), fmt.Sprintf("%.2f× as long", ratio), fmt.Sprintf("%g× at most, %s", limit, met(ratio <= limit)))
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func compareCosts(work string, ours cost, peer string, theirs cost, target float64) {
	compare(work, ours, peer, theirs, theirs.wall.Seconds()/ours.wall.Seconds(), target)
}

func compareRates(work string, ours rate, peer string, theirs rate, target float64) {
	compare(work, ours, peer, theirs, ours.perSecond/theirs.perSecond, target)
}

// report prints a row that has no peer.
func report(work, figure, target string) { row(work, figure, "", "", target) }

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "**missed**"
}

// text lets a figure that is already written stand in a row.
type text string

func (t text) String() string { return string(t) }
