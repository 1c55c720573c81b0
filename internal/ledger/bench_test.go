//go:build unix

package ledger

import (
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/brokertest"
)

// BenchmarkAcquireRelease takes and frees new names. cpu-µs/op is that of the
// whole process: the node and all three servers. The later expiry of each
// tombstone is left out, unless the run lasts for minutes.
//
//	go test ./internal/ledger -run '^$' -bench AcquireRelease -benchtime 10000x
func BenchmarkAcquireRelease(b *testing.B) {
	l := join(b, brokertest.Three(b).URL(), 0)
	var next atomic.Int64
	for _, inFlight := range []int{1, 64} {
		b.Run(strconv.Itoa(inFlight)+"-in-flight", func(b *testing.B) {
			began, last := cpu(b), next.Load()+int64(b.N)
			done := make(chan error)
			for range inFlight {
				go func() {
					var err error
					for n := next.Add(1); n <= last && err == nil; n = next.Add(1) {
						s, failed := l.Acquire(b.Context(), "user-"+strconv.FormatInt(n, 10), nil)
						if err = failed; err == nil {
							err = s.Release(b.Context(), false)
						}
					}
					done <- err
				}()
			}
			for range inFlight {
				if err := <-done; err != nil {
					b.Error(err)
				}
			}
			b.ReportMetric(float64((cpu(b)-began).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

func cpu(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
