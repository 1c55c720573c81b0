// Package linger bounds how long, and how many, closed connections go on
// delivering their last bytes. For TCP the kernel does that.
package linger

import (
	"sync/atomic"
	"time"
)

const (
	longest = 2 * time.Second
	// most is for the whole process. The server's caps no longer count a
	// connection that it has closed.
	most = 4096
)

var lingering atomic.Int32

// Begin returns how long a connection with these deadlines may linger. If that
// is positive, the caller calls done once, afterwards.
//
// An owner that has set both deadlines has said when to give up. One alone says
// nothing: TLS leaves a write deadline in the past whenever it closes.
func Begin(read, write time.Time) (wait time.Duration, done func()) {
	wait = longest
	if !read.IsZero() && !write.IsZero() {
		wait = min(wait, max(time.Until(read), time.Until(write)))
	}
	if wait <= 0 {
		return 0, nil
	}
	done = func() { lingering.Add(-1) }
	if lingering.Add(1) > most {
		done()
		return 0, nil
	}
	return wait, done
}
