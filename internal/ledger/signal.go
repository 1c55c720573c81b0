package ledger

import "context"

// A signal wakes one goroutine, once however often it is raised.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) each(ctx context.Context, work func(context.Context)) {
	for {
		select {
		case <-s:
			work(ctx)
		case <-ctx.Done():
			return
		}
	}
}
