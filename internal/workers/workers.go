// Package workers runs short jobs on goroutines that it reuses. A new
// goroutine would regrow its stack for each job, and one per session would
// keep a grown stack while the player is idle.
package workers

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxIdle bounds the parked goroutines. It is no limit on running jobs.
	maxIdle = 256
	// All but keepIdle of them end once they have been unused for a whole trimEvery.
	keepIdle  = 4
	trimEvery = 10 * time.Second
)

// A Job is work that may block.
type Job interface{ Run() }

// A Pool is ready to use when zero.
//
// A worker takes job after job without a switch of goroutines. While any job
// waits, one more worker is always on its way, so a job that blocks holds up
// no other, and idle cores join in.
type Pool struct {
	mu       sync.Mutex
	queue    []Job
	next     int             // in queue
	idle     []chan struct{} // the last has the warmest stack
	coming   bool            // a worker has been called and has not yet looked
	closed   bool
	unused   int         // the fewest in idle since trimming was set
	trimming *time.Timer // nil while few are idle
}

// Go starts job without waiting. It works on a closed pool too.
func (p *Pool) Go(job Job) {
	p.mu.Lock()
	if p.next > len(p.queue)/2 {
		waiting := copy(p.queue, p.queue[p.next:])
		clear(p.queue[waiting:])
		p.queue, p.next = p.queue[:waiting], 0
	}
	p.queue = append(p.queue, job)
	p.unlockAndCall()
}

// unlockAndCall sees to it that a worker is on its way if a job waits. Waking a
// thread can cost this one its core, so the lock is let go first.
func (p *Pool) unlockAndCall() {
	if p.coming || p.next == len(p.queue) {
		p.mu.Unlock()
		return
	}
	p.coming = true
	n := len(p.idle)
	if n == 0 {
		p.mu.Unlock()
		go p.work()
		return
	}
	called := p.idle[n-1]
	p.idle, p.unused = p.idle[:n-1], min(p.unused, n-1)
	p.mu.Unlock()
	called <- struct{}{}
}

func (p *Pool) work() {
	called := make(chan struct{}, 1)
	for open := true; open; _, open = <-called {
		p.mu.Lock()
		p.coming = false
		for p.next < len(p.queue) {
			job := p.queue[p.next]
			p.queue[p.next] = nil
			p.next++
			p.unlockAndCall()
			job.Run()
			p.mu.Lock()
		}
		if p.closed || len(p.idle) == maxIdle {
			close(called)
		} else {
			p.idle = append(p.idle, called)
			p.trimLater()
		}
		p.mu.Unlock()
	}
}

func (p *Pool) trimLater() {
	if p.trimming == nil && len(p.idle) > keepIdle {
		p.unused, p.trimming = len(p.idle), time.AfterFunc(trimEvery, p.trim)
	}
}

func (p *Pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	coldest := max(min(p.unused, len(p.idle)-keepIdle), 0)
	for _, called := range p.idle[:coldest] {
		close(called)
	}
	p.idle, p.trimming = slices.Delete(p.idle, 0, coldest), nil
	p.trimLater()
}

// Close ends the parked goroutines, and the others when no job is left.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, called := range p.idle {
		close(called)
	}
	if p.trimming != nil {
		p.trimming.Stop()
	}
	p.idle, p.closed = nil, true
}
