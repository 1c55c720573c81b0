// Package logsample keeps events that clients can cause from flooding a log.
package logsample

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

var rule = ratelimit.NewRule(wire.Rate{PerSecond: 1, Burst: 10})

// A Logger writes each message at most once a second, after a first ten, and
// says how many it left out.
type Logger struct {
	*slog.Logger

	mu     sync.Mutex
	topics map[string]*topic
	start  time.Time
}

type topic struct {
	bucket  ratelimit.Bucket
	skipped int
}

// New returns a Logger that writes to log.
func New(log *slog.Logger) *Logger {
	return &Logger{Logger: log, topics: make(map[string]*topic), start: time.Now()}
}

// Sample logs like slog's Log. message must be a constant.
func (l *Logger) Sample(level slog.Level, message string, args ...any) {
	if args, ok := l.admit(message, args); ok {
		l.Log(context.Background(), level, message, args...)
	}
}

// SampleAside is Sample for a caller that serves many players, and so must not
// wait for a slow log.
func (l *Logger) SampleAside(level slog.Level, message string, args ...any) {
	if args, ok := l.admit(message, args); ok {
		go l.Log(context.Background(), level, message, args...)
	}
}

func (l *Logger) admit(message string, args []any) (_ []any, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.topics[message]
	if t == nil {
		t = new(topic)
		l.topics[message] = t
	}
	if !t.bucket.Allow(&rule, time.Since(l.start)) {
		t.skipped++
		return nil, false
	}
	if t.skipped > 0 {
		args, t.skipped = append(args, "skipped", t.skipped), 0
	}
	return args, true
}
