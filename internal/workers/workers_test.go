package workers

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type blocked struct {
	started atomic.Int32
	release chan struct{}
}

func (b *blocked) Run() {
	b.started.Add(1)
	<-b.release
}

// The bubble fails the test if a goroutine outlives Close.
func TestPoolRunsAnyNumberOfJobsAndKeepsFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pool
		idle := func() int {
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.idle)
		}
		run := func(jobs int32, wantIdleDuring, wantIdleAfter int) {
			t.Helper()
			job := &blocked{release: make(chan struct{})}
			for range jobs {
				p.Go(job)
			}
			synctest.Wait()
			started, during := job.started.Load(), idle()
			close(job.release)
			synctest.Wait()
			if started != jobs || during != wantIdleDuring || idle() != wantIdleAfter {
				t.Errorf("%d of %d jobs started; %d idle meanwhile and %d after", started, jobs, during, idle())
			}
		}
		run(2*maxIdle, 0, maxIdle)
		run(10, maxIdle-10, maxIdle)
		time.Sleep(trimEvery + time.Second)
		parked := idle()
		run(10, parked-10, parked)
		time.Sleep(trimEvery)
		run(1, 9, 10) // those that were used meanwhile have stayed
		time.Sleep(2 * trimEvery)
		run(1, keepIdle-1, keepIdle)
		p.Close()
		run(10, 0, 0)
	})
}
