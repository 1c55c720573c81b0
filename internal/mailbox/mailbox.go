// Package mailbox runs tasks one at a time, in the order they were posted,
// without keeping a goroutine while there are none.
package mailbox

import (
	"sync"

	"github.com/evenstep/evenstep/internal/workers"
)

// A Task must not panic.
type Task interface{ Run() }

// Func makes a Task of a function.
type Func func()

// Run calls f.
func (f Func) Run() { f() }

// A Mailbox is safe for concurrent use once its fields are set.
type Mailbox struct {
	Pool *workers.Pool
	// AfterBatch runs, as a task would, after the tasks that were waiting together.
	AfterBatch func()

	mu      sync.Mutex
	queue   []Task
	running bool

	spare []Task // the running goroutine's
}

// Post queues t and never waits.
func (m *Mailbox) Post(t Task) {
	m.mu.Lock()
	m.queue = append(m.queue, t)
	start := !m.running
	m.running = true
	m.mu.Unlock()
	if start {
		m.Pool.Go((*drainer)(m))
	}
}

// Do is Post for a caller that will wait for t anyway. If the mailbox is idle
// it runs t on the caller's goroutine, which saves two switches.
func (m *Mailbox) Do(t Task) {
	m.mu.Lock()
	if m.running {
		m.queue = append(m.queue, t)
		m.mu.Unlock()
		return
	}
	m.running = true
	m.mu.Unlock()
	t.Run()
	m.AfterBatch()
	m.mu.Lock()
	more := len(m.queue) > 0
	m.running = more
	m.mu.Unlock()
	if more {
		m.Pool.Go((*drainer)(m))
	}
}

type drainer Mailbox

func (m *drainer) Run() {
	for {
		m.mu.Lock()
		batch := m.queue
		if len(batch) == 0 {
			m.running = false
			m.mu.Unlock()
			return
		}
		m.queue = m.spare
		m.mu.Unlock()
		for _, t := range batch {
			t.Run()
		}
		m.AfterBatch()
		clear(batch)
		m.spare = batch[:0]
	}
}
