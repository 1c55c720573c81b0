package workers

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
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
		run := func(jobs int32, wantIdleDuring, wantIdleAfter int) {
			t.Helper()
			job := &blocked{release: make(chan struct{})}
			for range jobs {
				p.Go(job)
			}
			synctest.Wait()
			started, during := job.started.Load(), len(p.idle)
			close(job.release)
			synctest.Wait()
			if started != jobs || during != wantIdleDuring || len(p.idle) != wantIdleAfter {
				t.Errorf("%d of %d jobs started; %d idle meanwhile and %d after", started, jobs, during, len(p.idle))
			}
		}
		run(2*maxIdle, 0, maxIdle)
		run(10, maxIdle-10, maxIdle)
		p.Close()
		run(10, 0, 0)
	})
}
