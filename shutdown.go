package evenstep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// longestStep bounds each wait that comes before the saves.
const longestStep = 5 * time.Second

// Shutdown drains the server. It stops accepting, lets the messages that have
// arrived run, closes the rooms, sends each client what is queued and the
// reason, and waits for every save.
//
// If ctx ends first, Shutdown cancels the hooks' contexts, drops the
// connections and returns an error. Later calls wait for the first, as long as
// their own ctx lasts.
func (srv *Server) Shutdown(ctx context.Context) error {
	// Not a sync.Once: waiting on its mutex would stop a synctest bubble's clock.
	if !srv.shutdown.Swap(true) {
		srv.shutdownErr = srv.drain(ctx)
		close(srv.drained)
	}
	select {
	case <-srv.drained:
	case <-ctx.Done():
	}
	select {
	case <-srv.drained:
		return srv.shutdownErr
	default:
		return fmt.Errorf("evenstep: an earlier shutdown is still draining: %w", ctx.Err())
	}
}

func (srv *Server) drain(ctx context.Context) error {
	srv.mu.Lock()
	srv.beginDrain()
	srv.mu.Unlock()
	if srv.node != nil {
		defer srv.node.Close(ctx)
	}
	defer srv.pool.Close()
	defer srv.poller.Close()
	defer srv.sockets.Wait()
	defer srv.kill()
	defer srv.httpCalls.cancelAfterStep(ctx)()
	srv.work.Go(func() { srv.web.shutdown(ctx) })

	for _, c := range srv.openConns() {
		if c.session.Load() == nil {
			c.drop(wire.ErrShutdown, false)
		}
	}
	sessions := srv.Sessions()
	var quiet []<-chan struct{}
	for _, s := range sessions {
		quiet = append(quiet, s.stopIntake())
	}
	awaitStep(ctx, quiet)
	awaitStep(ctx, srv.rooms.closeAll())
	for _, s := range sessions {
		s.end(wire.ErrShutdown)
	}

	done := make(chan struct{})
	go func() {
		srv.work.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	for _, c := range srv.openConns() {
		c.sock.Abort()
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return fmt.Errorf("evenstep: shutdown gave up on %d sessions and %d rooms that were still saving: %w",
		len(srv.sessions), srv.rooms.count(), ctx.Err())
}

// stepContext gives a step a quarter of the time left at most: one stuck
// handler must not cost everyone else their save.
func stepContext(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := longestStep
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/4)
	}
	return context.WithTimeout(ctx, limit)
}

func awaitStep(ctx context.Context, channels []<-chan struct{}) {
	ctx, cancel := stepContext(ctx)
	defer cancel()
	for _, done := range channels {
		select {
		case <-done:
		case <-ctx.Done():
			return
		}
	}
}

func (srv *Server) openConns() []*conn {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return slices.Collect(maps.Keys(srv.conns))
}
