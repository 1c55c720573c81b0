package broker

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
)

// serverLog passes a server's lines to slog. Its notices are a page of banner at
// every start, so they count as debugging.
type serverLog struct {
	to   *slog.Logger
	hide secrets
	// fatal is the first reason for which a server of its own would have exited.
	fatal atomic.Pointer[string]
}

func (l *serverLog) Tracef(string, ...any)           {}
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Noticef(format string, v ...any) { l.write(slog.LevelDebug, format, v) }
func (l *serverLog) Warnf(format string, v ...any)   { l.write(slog.LevelWarn, format, v) }
func (l *serverLog) Errorf(format string, v ...any)  { l.write(slog.LevelError, format, v) }

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(l.hide.text(fmt.Sprintf(format, v...))))
	l.write(slog.LevelError, format, v)
}

func (l *serverLog) write(level slog.Level, format string, v []any) {
	if ctx := context.Background(); l.to.Enabled(ctx, level) {
		l.to.Log(ctx, level, "NATS server", "says", l.hide.text(fmt.Sprintf(format, v...)))
	}
}
