// Package workers runs short jobs on goroutines that it reuses. A new
// goroutine would regrow its stack for each job, and one per session would
// keep a grown stack while the player is idle.
package workers

import "sync"

// maxIdle bounds the parked goroutines. It is no limit on running jobs.
const maxIdle = 256

// A Job is work that may block.
type Job interface{ Run() }

// A Pool is ready to use when zero.
type Pool struct {
	mu     sync.Mutex
	idle   []chan Job // the last has the warmest stack
	closed bool
}

// Go starts job without waiting. It works on a closed pool too.
func (p *Pool) Go(job Job) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		next := p.idle[n-1]
		p.idle = p.idle[:n-1]
		p.mu.Unlock()
		next <- job
		return
	}
	p.mu.Unlock()
	go p.work(job)
}

func (p *Pool) work(job Job) {
	next := make(chan Job, 1)
	for job != nil {
		job.Run()
		p.mu.Lock()
		if p.closed || len(p.idle) == maxIdle {
			p.mu.Unlock()
			return
		}
		p.idle = append(p.idle, next)
		p.mu.Unlock()
		job = <-next
	}
}

// Close ends the parked goroutines, and the others after their job.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, next := range p.idle {
		close(next)
	}
	p.idle, p.closed = nil, true
}
